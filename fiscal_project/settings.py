"""Settings come from the environment; docs/configuration.md describes each."""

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
    database["CONN_HEALTH_CHECKS"] = True
    pool = {"min_size": 1, "max_size": env.int("DATABASE_POOL_SIZE", 12)}
    # A process that freezes inside a transaction must not keep its row locks.
    session = {"prepare_threshold": 1, "options": "-c idle_in_transaction_session_timeout=20s"}
    database["OPTIONS"] = {**session, **database.get("OPTIONS", {}), "pool": pool}
else:
    raise ImproperlyConfigured("DATABASE_URL must name PostgreSQL or SQLite.")
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Security

DEBUG = flag("DEBUG")
key_folder = DATA_DIR if ON_SQLITE else None
SECRET_KEY = keys.required_key(env, "SECRET_KEY", key_folder)
ENCRYPTION_KEYS = keys.encryption_keys(keys.required_key(env, "ENCRYPTION_KEYS", key_folder), SECRET_KEY)

PUBLIC_URL: str = env.str("PUBLIC_URL", "http://127.0.0.1:8000").rstrip("/")
PRODUCTION_HOSTS: list[str] = env.list("PRODUCTION_HOSTS", default=[])
HOMOLOGATION_HOSTS: list[str] = env.list("HOMOLOGATION_HOSTS", default=[])
ALLOWED_HOSTS = [
    urlsplit(PUBLIC_URL).hostname,
    "127.0.0.1",
    "localhost",
    *PRODUCTION_HOSTS,
    *HOMOLOGATION_HOSTS,
    *env.list("ALLOWED_HOSTS", default=[]),
]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https://")
# Addresses that webhooks and sources may reach although they are private.
ALLOWED_PRIVATE_NETWORKS: list[str] = env.list("ALLOWED_PRIVATE_NETWORKS", default=[])
DATA_UPLOAD_MAX_MEMORY_SIZE = 20 * 1024 * 1024

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
LOGIN_URL, LOGIN_REDIRECT_URL = "portal:sign-in", "portal:home"
PASSWORD_RESET_TIMEOUT = 2 * 3600
OPEN_SIGN_UP = flag("OPEN_SIGN_UP")

# Authorities

AUTHORITY_TIMEOUT: float = env.float("AUTHORITY_TIMEOUT", 30)
EXTRA_ROOTS: list[str] = env.list("EXTRA_ROOTS", default=[])
SCHEMA_DIR: str = env.str("SCHEMA_DIR", "")
ASCII_STATES: list[str] = env.list("ASCII_STATES", default=[])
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

RATE_LIMIT: int = env.int("RATE_LIMIT", 60_000)

# Mail

vars().update(env.email_url("EMAIL_URL", default="smtp://localhost:25"))
EMAIL_TIMEOUT = 30
DEFAULT_FROM_EMAIL: str = env.str("EMAIL_FROM", "carimbo@localhost")

# Background work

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
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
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

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": env.str("LOG_LEVEL", "WARNING")},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
