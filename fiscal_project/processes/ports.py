import socket

from django.core.exceptions import ImproperlyConfigured


def ensure_free(host: str, port: int) -> int:
    """Answers the port, which is a new one for 0."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host.strip("[]"), port), family=family) as listener:
            return int(listener.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise ImproperlyConfigured(f"Cannot listen on {host}:{port}: {error}") from None
