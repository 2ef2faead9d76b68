"""The logo on a company's printed documents."""

from io import BytesIO

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from PIL import Image

from accounts.models import Logo, Profile

LARGEST_FILE = 200 * 1024
# A small file can unpack into a huge picture, which every PDF would have to load.
MOST_PIXELS = 4000 * 4000


def set_logo(profile: Profile, content: bytes) -> None:
    """The error's code is `too_large` or `unreadable`."""
    if len(content) > LARGEST_FILE:
        raise ValidationError(_("The logo must have at most 200 KB."), "too_large")
    Logo.objects.update_or_create(
        profile=profile, defaults={"content": content, "content_type": _content_type(content)}
    )


def remove_logo(profile: Profile) -> None:
    Logo.objects.filter(profile=profile).delete()


def _content_type(content: bytes) -> str:
    too_large = ValidationError(_("The logo must have at most 16 million pixels."), "too_large")
    try:
        with Image.open(BytesIO(content), formats=("PNG", "JPEG")) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            image.load()
            return "image/png" if image.format == "PNG" else "image/jpeg"
    except Image.DecompressionBombError:
        raise too_large from None
    except OSError, SyntaxError, ValueError:
        raise ValidationError(_("The logo must be a whole PNG or JPEG image."), "unreadable") from None
