"""Settings come from the environment; docs/configuration.md describes each."""

import multiprocessing
import re
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from fiscal_project import keys

env = environ.FileAwareEnv()
PACKAGE_DIR = Path(__file__).resolve().parent


def one_of(name: str, *choices: str) -> str:
    value = str(env.str(name, choices[0]))
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of: {', '.join(choices)}.")
    return value


def flag(name: str) -> bool:
    return one_of(name, "false", "true", "False", "True", "0", "1") in ("true", "True", "1")


def positive(name: str, default: int) -> int:
    value = env.str(name, str(default)).strip()
    if not (value.isdecimal() and int(value) > 0):
        raise ImproperlyConfigured(f"{name} must be a whole number above zero.")
    return int(value)


def listed(name: str) -> list[str]:
    return [each.strip() for each in env.list(name, default=[]) if each.strip()]


def networks(name: str) -> list[IPv4Network | IPv6Network]:
    try:
        return [ip_network(each, strict=False) for each in listed(name)]
    except ValueError as error:
        raise ImproperlyConfigured(f"{name} must list addresses or networks: {error}.") from None


def mailer(url: dict[str, Any]) -> dict[str, Any]:
    """django-environ still answers in the EMAIL_* settings that MAILERS replaced."""
    backend, options = url["EMAIL_BACKEND"], {}
    if ".filebased." in backend:
        backend, options = "accounts.outbox.mail_folder.FolderBackend", {"folder": url["EMAIL_FILE_PATH"]}
    elif ".smtp." in backend:
        options = {
            "host": url["EMAIL_HOST"],
            "port": url["EMAIL_PORT"],
            "username": url["EMAIL_HOST_USER"],
            "password": url["EMAIL_HOST_PASSWORD"],
            "use_tls": url.get("EMAIL_USE_TLS"),
            "use_ssl": url.get("EMAIL_USE_SSL"),
            "timeout": 30,
        }
    return {"BACKEND": backend, "OPTIONS": options}


# Storage

DATA_DIR = Path(env.str("DATA_DIR", "data")).resolve()
database: dict[str, Any] = (
    env.db_url("DATABASE_URL")
    if env.str("DATABASE_URL", "")
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": str(DATA_DIR / "carimbo.sqlite3")}
)
ON_SQLITE = database["ENGINE"] == "django.db.backends.sqlite3"
if ON_SQLITE:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    database["CONN_MAX_AGE"] = None
    database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
elif database["ENGINE"] == "django.db.backends.postgresql":
    database["ENGINE"] = "accounts.postgresql"
    pool = {"min_size": 1, "max_size": positive("DATABASE_POOL_SIZE", 12), "reconnect_timeout": 10}
    parameters = (
        "idle_in_transaction_session_timeout=20s",  # a process that freezes must not keep its row locks
        # On a large table, starting either of these takes longer than reading a page of a list.
        "max_parallel_workers_per_gather=0",
        "jit=off",
        "default_toast_compression=lz4",  # packs XML as small as the default does, in a third of the time
    )
    session = {"prepare_threshold": 1, "options": " ".join(f"-c {each}" for each in parameters)}
    database["OPTIONS"] = {**session, **database.get("OPTIONS", {}), "pool": pool}
else:
    raise ImproperlyConfigured("DATABASE_URL must name PostgreSQL or SQLite.")
DATABASES = {"default": database}

# Security

DEBUG = flag("DEBUG")
key_folder = DATA_DIR if ON_SQLITE else None
SECRET_KEY = keys.required_key(env, "SECRET_KEY", key_folder)
ENCRYPTION_KEYS = keys.encryption_keys(keys.required_key(env, "ENCRYPTION_KEYS", key_folder), SECRET_KEY)

PUBLIC_URL: str = env.str("PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
if not re.fullmatch(r"https?://[^/\s]+", PUBLIC_URL):
    raise ImproperlyConfigured("PUBLIC_URL must be a scheme and a host, such as https://notas.example.com.")
PRODUCTION_HOSTS: list[str] = listed("PRODUCTION_HOSTS")
HOMOLOGATION_HOSTS: list[str] = listed("HOMOLOGATION_HOSTS")
ALLOWED_HOSTS = [
    urlsplit(PUBLIC_URL).hostname,
    "127.0.0.1",
    "localhost",
    *PRODUCTION_HOSTS,
    *HOMOLOGATION_HOSTS,
    *listed("ALLOWED_HOSTS"),
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https://")
SECURE_REDIRECT_EXEMPT = [r"^(healthz|healthz/workers|readyz|metrics)$"]  # probes bypass the proxy
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SECURE_SSL_REDIRECT else 0
# HSTS for subdomains, and its preloading, bind hosts that are not Carimbo's.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
TRUSTED_PROXIES = networks("TRUSTED_PROXIES")
DEFAULT_EXCEPTION_REPORTER = "fiscal_project.operations.logs.PlainReporter"
# Addresses that webhooks and sources may reach although they are private.
ALLOWED_PRIVATE_NETWORKS: list[str] = [str(each) for each in networks("ALLOWED_PRIVATE_NETWORKS")]
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 1024 * 1024
FILE_UPLOAD_HANDLERS = [
    "fiscal_project.operations.uploads.BoundedUploadHandler",
    "django.core.files.uploadhandler.TemporaryFileUploadHandler",
]

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL, LOGIN_REDIRECT_URL = "portal:sign-in", "portal:home"
PASSWORD_RESET_TIMEOUT = 2 * 3600
OPEN_SIGN_UP = flag("OPEN_SIGN_UP")
REQUIRE_TOTP = flag("REQUIRE_TOTP")

# Authorities

AUTHORITY_TIMEOUT: float = positive("AUTHORITY_TIMEOUT", 30)
EXTRA_ROOTS: list[str] = listed("EXTRA_ROOTS")
SCHEMA_DIR: str = env.str("SCHEMA_DIR", "")
ASCII_STATES: list[str] = listed("ASCII_STATES")
NFSE_LAYOUT = one_of("NFSE_LAYOUT", "auto", "A", "B")
NFSE_SIGNATURE = one_of("NFSE_SIGNATURE", "sha256", "sha1")
TECHNICAL_CONTACT = {
    name: env.str(f"TECHNICAL_CONTACT_{name.upper()}", "") for name in ("cnpj", "name", "email", "phone")
}
# Each state issues its own CSRT for each environment: "PR=01:SECRET,MS=01:SECRET".
CSRT = {
    environment: env.dict(f"CSRT_{environment.upper()}", default={})
    for environment in ("production", "homologation")
}
SIMULATOR_URL: str = env.str("SIMULATOR_URL", "")
SIMULATOR_CONTROL_URL: str = env.str("SIMULATOR_CONTROL_URL", "")
SIMULATOR_ROOT: str = env.str("SIMULATOR_ROOT", "")
SIMULATOR_ONLY = flag("SIMULATOR_ONLY")

# Limits

RATE_LIMIT: int = positive("RATE_LIMIT", 60_000)

# Mail

MAILERS = {"default": mailer(env.email_url("EMAIL_URL", default="smtp://localhost:25"))}
DEFAULT_FROM_EMAIL: str = env.str("EMAIL_FROM", "carimbo@localhost")

# Watching

ALARM_EMAILS = listed("ALARM_EMAILS")
METRICS_TOKEN: str = env.str("METRICS_TOKEN", "").strip()

# Background work

WORKER_STALL_SECONDS = positive("WORKER_STALL_SECONDS", 90)
# django-q2 forks, but makes its locks by the default method, which would add a tracker to every process.
multiprocessing.set_start_method("fork", force=True)
Q_CLUSTER = {
    "name": "issuance",
    "ALT_CLUSTERS": {"downloads": {}},
    "orm": "default",
    "workers": 2,  # one drains due rows, the other runs the sweeps
    "queue_limit": 1,
    "timeout": 900,
    "retry": 960,
    "max_attempts": 1,  # rows hold the state, so a task is never worth repeating
    "ack_failures": True,
    "catch_up": False,
    "save_limit": -1,
    "poll": 0.2,
    "log_level": "WARNING",
}

# Django

INSTALLED_APPS = [
    "fiscal_project.console.apps.ConsoleConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular_sidecar",  # Swagger UI's files
    "fiscal_project",  # ahead of django_q, whose qcluster command it replaces
    "django_q",
    "accounts",
    "issuance",
    "dfe_sync",
]
MIDDLEWARE = [
    "accounts.requests.request_id_middleware",
    "fiscal_project.operations.proxy.scheme_middleware",
    "django.middleware.security.SecurityMiddleware",
    "issuance.dialects.shortcut.api_middleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "fiscal_project.operations.addresses.ReadableAddressMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "fiscal_project.operations.entrance.EntranceMiddleware",
]
ROOT_URLCONF = "fiscal_project.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The wheel carries the checkout's templates/ inside the package.
        "DIRS": [PACKAGE_DIR / "templates", PACKAGE_DIR.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # no collectstatic step

LANGUAGE_CODE = "pt-br"
LANGUAGES = [("pt-br", "Português"), ("en", "English")]
LOCALE_PATHS = [PACKAGE_DIR / "locale"]
FORMAT_MODULE_PATH = "fiscal_project.console.formats"
TIME_ZONE = "America/Sao_Paulo"
USE_TZ = True

API_APPS = ["issuance", "dfe_sync"]  # each describes its routes in dialects/<dialect>/openapi
REST_FRAMEWORK: dict[str, Any] = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "URL_FORMAT_OVERRIDE": None,
}

LOG_LEVEL = one_of("LOG_LEVEL", "WARNING", "INFO", "ERROR")  # at DEBUG, libraries print what they send
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "fiscal_project.operations.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
