"""The product's settings, on a throwaway folder, with every real authority out of reach."""

import atexit
import os
import shutil
import tempfile

from cryptography.fernet import Fernet

folder = tempfile.mkdtemp(prefix="carimbo-test-")
atexit.register(shutil.rmtree, folder, ignore_errors=True)
os.environ.update(
    DATA_DIR=folder,
    SECRET_KEY=Fernet.generate_key().decode(),
    ENCRYPTION_KEYS=Fernet.generate_key().decode(),
    SIMULATOR_ONLY="true",
    ALLOWED_PRIVATE_NETWORKS="127.0.0.0/8",
)

from fiscal_project.settings import *  # noqa: E402, F403
from fiscal_project.settings import DATABASES, ON_SQLITE  # noqa: E402

# A file, not memory, so that threads and processes lock each other as they do in use.
DATABASES["default"]["TEST"] = {"NAME": f"{folder}/test.sqlite3" if ON_SQLITE else f"test_{os.getpid()}"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
