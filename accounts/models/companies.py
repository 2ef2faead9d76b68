from django.core.validators import MaxValueValidator, RegexValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from stdnum.br import cnpj, cpf

from accounts.encryption import EncryptedField, EncryptedJSONField, EncryptedTextField
from accounts.ids import new_id
from accounts.models.tenants import Account, Environment
from accounts.validators import STATES, digits, validate_tax_id

LAST_NFE_SERIES = [MaxValueValidator(969)]


class Realm(models.TextChoices):
    """Whose books a document goes into. What the simulator accepts proves nothing in the other two."""

    PRODUCTION = "production", _("production")
    HOMOLOGATION = "homologation", _("homologation")
    SIMULATOR = "simulator", _("simulator")


class Company(models.Model):
    """An establishment's registration, the same in both environments."""

    class TaxRegime(models.IntegerChoices):
        SIMPLES = 1, _("Simples Nacional")
        SIMPLES_OVER_SUBLIMIT = 2, _("Simples Nacional, over the sublimit")
        NORMAL = 3, _("normal regime")
        MEI = 4, _("MEI")

    uid = models.UUIDField(default=new_id, unique=True, editable=False)
    account = models.ForeignKey(Account, models.PROTECT, related_name="companies", verbose_name=_("account"))
    tax_id = models.CharField(_("CNPJ or CPF"), max_length=14, validators=[validate_tax_id], db_index=True)
    legal_name = models.CharField(_("legal name"), max_length=500)
    trade_name = models.CharField(_("trade name"), max_length=500, blank=True)
    state_registration = models.CharField(
        _("state registration (IE)"),
        max_length=14,
        blank=True,
        validators=[RegexValidator(r"^([0-9]{2,14}|ISENTO)\Z", _("Enter 2 to 14 digits, or ISENTO."))],
    )
    municipal_registration = models.CharField(_("municipal registration (IM)"), max_length=15, blank=True)
    cnae = models.CharField(_("CNAE"), max_length=7, blank=True, validators=[digits(7)])
    tax_regime = models.PositiveSmallIntegerField(
        _("tax regime"), choices=TaxRegime, default=TaxRegime.NORMAL
    )
    street = models.CharField(_("street"), max_length=255, blank=True)
    street_number = models.CharField(_("street number"), max_length=60, blank=True)
    complement = models.CharField(_("complement"), max_length=156, blank=True)
    district = models.CharField(_("district"), max_length=60, blank=True)
    city_code = models.CharField(_("IBGE city code"), max_length=7, blank=True, validators=[digits(7)])
    city = models.CharField(_("city"), max_length=60, blank=True)
    state = models.CharField(_("state (UF)"), max_length=2, blank=True, choices=[(s, s) for s in STATES])
    postal_code = models.CharField(_("CEP"), max_length=8, blank=True, validators=[digits(8)])
    phone = models.CharField(_("phone"), max_length=14, blank=True, validators=[digits(6, 14)])
    email = models.EmailField(_("e-mail"), blank=True)
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)
    updated_at = models.DateTimeField(_("updated at"), auto_now=True)

    class Meta:
        verbose_name = _("company")
        verbose_name_plural = _("companies")
        constraints = [models.UniqueConstraint(fields=["account", "tax_id"], name="one_company_per_tax_id")]

    def __str__(self) -> str:
        return f"{self.legal_name} ({self.formatted_tax_id})"

    @property
    def public_id(self) -> str:
        return f"emp_{self.uid.hex}"

    @property
    def is_person(self) -> bool:
        return len(self.tax_id) == 11

    @property
    def formatted_tax_id(self) -> str:
        return str((cpf if self.is_person else cnpj).format(self.tax_id))


class Certificate(models.Model):
    """An A1 certificate. Rows never change: a renewal is a new one."""

    id = models.UUIDField(primary_key=True, default=new_id, editable=False)
    account = models.ForeignKey(Account, models.PROTECT, related_name="+", verbose_name=_("account"))
    pem = EncryptedField(editable=False)  # the private key, then the chain from the leaf up
    fingerprint = models.CharField(_("SHA-256 fingerprint"), max_length=64)
    serial_number = models.CharField(_("serial number"), max_length=64)
    tax_id = models.CharField(_("CNPJ or CPF"), max_length=14)
    holder_name = models.TextField(_("holder"))
    subject = models.TextField(_("subject"))
    issuer = models.TextField(_("issuer"))
    valid_from = models.DateTimeField(_("valid from"))
    valid_until = models.DateTimeField(_("valid until"))
    created_at = models.DateTimeField(_("created at"), default=timezone.now, editable=False)

    class Meta:
        verbose_name = _("certificate")
        verbose_name_plural = _("certificates")

    def __str__(self) -> str:
        return f"{self.holder_name} ({self.valid_until:%d/%m/%Y})"


class Profile(models.Model):
    """A company in one environment: all that a credential of that environment may change."""

    company = models.ForeignKey(Company, models.PROTECT, related_name="profiles", verbose_name=_("company"))
    environment = models.CharField(_("environment"), max_length=12, choices=Environment)
    active = models.BooleanField(_("active"), default=True)
    simulated = models.BooleanField(_("use the simulator"), default=False)
    certificate = models.ForeignKey(
        Certificate, models.PROTECT, null=True, blank=True, related_name="profiles", editable=False
    )
    # "<realm>:<certificate id>", once that authority has accepted that certificate.
    proof = models.CharField(max_length=60, blank=True, editable=False)

    nfe_enabled = models.BooleanField(_("issues NF-e"), default=True)
    nfce_enabled = models.BooleanField(_("issues NFC-e"), default=True)
    nfse_enabled = models.BooleanField(_("issues NFS-e"), default=True)
    nfe_series = models.PositiveIntegerField(_("NF-e series"), default=1, validators=LAST_NFE_SERIES)
    nfce_series = models.PositiveIntegerField(_("NFC-e series"), default=1, validators=LAST_NFE_SERIES)
    nfse_series = models.PositiveIntegerField(
        _("DPS series"), default=1, validators=[MaxValueValidator(49_999)]
    )
    nfe_contingency_series = models.PositiveIntegerField(
        _("NF-e contingency series"), null=True, blank=True, validators=LAST_NFE_SERIES
    )
    nfce_contingency_series = models.PositiveIntegerField(
        _("NFC-e contingency series"), null=True, blank=True, validators=LAST_NFE_SERIES
    )
    nfe_contingency = models.BooleanField(_("send NF-e to the SVC during an outage"), default=True)
    nfce_contingency = models.BooleanField(_("issue NFC-e offline during an outage"), default=True)
    synchronous_nfe = models.BooleanField(_("answer Focus NF-e requests with the outcome"), default=False)
    mail_recipients = models.BooleanField(_("mail each authorized document to its recipient"), default=False)

    qr_version = models.PositiveSmallIntegerField(
        _("QR code version"), choices=[(2, "2"), (3, "3")], default=3
    )
    csc_id = models.CharField(_("CSC id"), max_length=6, blank=True, validators=[digits(1, 6)])
    csc = EncryptedTextField(_("CSC"), blank=True, default="")
    qr_url = models.URLField(_("QR code URL, if not the state's"), blank=True)
    key_url = models.CharField(_("key look-up URL, if not the state's"), max_length=85, blank=True)
    # cnpj, name, email, phone, csrt_id and csrt, in place of the installation's infRespTec.
    technical_contact = EncryptedJSONField(_("technical contact"), blank=True, default=dict)
    service_defaults = models.JSONField(_("service defaults"), blank=True, default=dict)

    sync_nfe = models.BooleanField(_("download NF-e"), default=False)
    sync_cte = models.BooleanField(_("download CT-e"), default=False)
    sync_nfse = models.BooleanField(_("download NFS-e"), default=False)
    # The previous program's last NSU, by stream ("nfe", "cte", "nfse"); read when the stream first starts.
    starting_nsus = models.JSONField(_("last NSUs of the previous program"), blank=True, default=dict)
    automatic_awareness = models.BooleanField(_('file "ciência" for each note received'), default=False)

    # Vendor settings with no effect here, kept so that each dialect can answer what it was told.
    vendor_settings = models.JSONField(blank=True, default=dict, editable=False)
    updated_at = models.DateTimeField(_("updated at"), auto_now=True, db_index=True)

    class Meta:
        verbose_name = _("company settings")
        verbose_name_plural = _("company settings")
        constraints = [
            models.UniqueConstraint(fields=["company", "environment"], name="one_profile_per_environment"),
            models.CheckConstraint(
                condition=Q(simulated=False) | Q(environment=Environment.HOMOLOGATION),
                name="only_homologation_is_simulated",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.company}, {self.get_environment_display()}"

    @property
    def production(self) -> bool:
        return self.environment == Environment.PRODUCTION

    @property
    def realm(self) -> str:
        return Realm.SIMULATOR if self.simulated else self.environment

    @property
    def proven(self) -> bool:
        """Anyone can make a certificate that names a CNPJ; only the authority can tell a real one."""
        return self.proof == f"{self.realm}:{self.certificate_id}"


class Logo(models.Model):
    profile = models.OneToOneField(Profile, models.CASCADE, primary_key=True, related_name="+")
    content = models.BinaryField()
    content_type = models.CharField(max_length=20)
    updated_at = models.DateTimeField(auto_now=True)
