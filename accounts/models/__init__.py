from accounts.models.companies import Certificate, Company, Logo, Profile, Realm
from accounts.models.credentials import Credential
from accounts.models.heartbeats import Heartbeat
from accounts.models.idempotency import IdempotencyRecord, IdempotencyRepeat
from accounts.models.installation import Installation, SecondFactor, Tally
from accounts.models.outbox import Delivery, DeliveryTry, Endpoint, Mail
from accounts.models.people import AuditEntry, ExpiryReminder, Invitation
from accounts.models.records import Alarm, RefusedRequest
from accounts.models.tenants import Account, Environment, User

__all__ = [
    "Account",
    "Alarm",
    "AuditEntry",
    "Certificate",
    "Company",
    "Credential",
    "Delivery",
    "DeliveryTry",
    "Endpoint",
    "Environment",
    "ExpiryReminder",
    "Heartbeat",
    "IdempotencyRecord",
    "IdempotencyRepeat",
    "Installation",
    "Invitation",
    "Logo",
    "Mail",
    "Profile",
    "Realm",
    "RefusedRequest",
    "SecondFactor",
    "Tally",
    "User",
]
