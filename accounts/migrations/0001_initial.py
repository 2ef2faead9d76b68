import accounts.encryption
import accounts.ids
import accounts.validators
import django.contrib.auth.models
import django.contrib.auth.validators
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
    ]

    operations = [
        migrations.CreateModel(
            name='Account',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200, verbose_name='name')),
                ('active', models.BooleanField(default=True, verbose_name='active')),
                ('wide_focus_refs', models.BooleanField(default=False, verbose_name='allow -, _ and = in Focus references')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
            ],
            options={
                'verbose_name': 'account',
                'verbose_name_plural': 'accounts',
            },
        ),
        migrations.CreateModel(
            name='Profile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('environment', models.CharField(choices=[('homologation', 'homologation'), ('production', 'production')], max_length=12, verbose_name='environment')),
                ('active', models.BooleanField(default=True, verbose_name='active')),
                ('simulated', models.BooleanField(default=False, verbose_name='use the simulator')),
                ('proof', models.CharField(blank=True, editable=False, max_length=60)),
                ('nfe_enabled', models.BooleanField(default=True, verbose_name='issues NF-e')),
                ('nfce_enabled', models.BooleanField(default=True, verbose_name='issues NFC-e')),
                ('nfse_enabled', models.BooleanField(default=True, verbose_name='issues NFS-e')),
                ('nfe_series', models.PositiveIntegerField(default=1, validators=[django.core.validators.MaxValueValidator(969)], verbose_name='NF-e series')),
                ('nfce_series', models.PositiveIntegerField(default=1, validators=[django.core.validators.MaxValueValidator(969)], verbose_name='NFC-e series')),
                ('nfse_series', models.PositiveIntegerField(default=1, validators=[django.core.validators.MaxValueValidator(49999)], verbose_name='DPS series')),
                ('nfe_contingency_series', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MaxValueValidator(969)], verbose_name='NF-e contingency series')),
                ('nfce_contingency_series', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MaxValueValidator(969)], verbose_name='NFC-e contingency series')),
                ('nfe_contingency', models.BooleanField(default=True, verbose_name='send NF-e to the SVC during an outage')),
                ('nfce_contingency', models.BooleanField(default=True, verbose_name='issue NFC-e offline during an outage')),
                ('synchronous_nfe', models.BooleanField(default=False, verbose_name='answer Focus NF-e requests with the outcome')),
                ('mail_recipients', models.BooleanField(default=False, verbose_name='mail each authorized document to its recipient')),
                ('qr_version', models.PositiveSmallIntegerField(choices=[(2, '2'), (3, '3')], default=3, verbose_name='QR code version')),
                ('csc_id', models.CharField(blank=True, max_length=6, validators=[django.core.validators.RegexValidator('^[0-9]{1,6}\\Z', 'Enter 1 to 6 digits.')], verbose_name='CSC id')),
                ('csc', accounts.encryption.EncryptedTextField(blank=True, default='', verbose_name='CSC')),
                ('qr_url', models.URLField(blank=True, verbose_name="QR code URL, if not the state's")),
                ('key_url', models.CharField(blank=True, max_length=85, verbose_name="key look-up URL, if not the state's")),
                ('technical_contact', accounts.encryption.EncryptedJSONField(blank=True, default=dict, verbose_name='technical contact')),
                ('service_defaults', models.JSONField(blank=True, default=dict, verbose_name='service defaults')),
                ('sync_nfe', models.BooleanField(default=False, verbose_name='download NF-e')),
                ('sync_cte', models.BooleanField(default=False, verbose_name='download CT-e')),
                ('sync_nfse', models.BooleanField(default=False, verbose_name='download NFS-e')),
                ('starting_nsus', models.JSONField(blank=True, default=dict, verbose_name='last NSUs of the previous program')),
                ('automatic_awareness', models.BooleanField(default=False, verbose_name='file "ciência" for each note received')),
                ('vendor_settings', models.JSONField(blank=True, default=dict, editable=False)),
                ('updated_at', models.DateTimeField(auto_now=True, db_index=True, verbose_name='updated at')),
            ],
            options={
                'verbose_name': 'company settings',
                'verbose_name_plural': 'company settings',
            },
        ),
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('is_superuser', models.BooleanField(default=False, help_text='Designates that this user has all permissions without explicitly assigning them.', verbose_name='superuser status')),
                ('username', models.CharField(error_messages={'unique': 'A user with that username already exists.'}, help_text='Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.', max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()], verbose_name='username')),
                ('first_name', models.CharField(blank=True, max_length=150, verbose_name='first name')),
                ('last_name', models.CharField(blank=True, max_length=150, verbose_name='last name')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='email address')),
                ('is_staff', models.BooleanField(default=False, help_text='Designates whether the user can log into this admin site.', verbose_name='staff status')),
                ('is_active', models.BooleanField(default=True, help_text='Designates whether this user should be treated as active. Unselect this instead of deleting accounts.', verbose_name='active')),
                ('date_joined', models.DateTimeField(default=django.utils.timezone.now, verbose_name='date joined')),
                ('groups', models.ManyToManyField(blank=True, help_text='The groups this user belongs to. A user will get all permissions granted to each of their groups.', related_name='user_set', related_query_name='user', to='auth.group', verbose_name='groups')),
                ('user_permissions', models.ManyToManyField(blank=True, help_text='Specific permissions for this user.', related_name='user_set', related_query_name='user', to='auth.permission', verbose_name='user permissions')),
                ('account', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='users', to='accounts.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'user',
                'verbose_name_plural': 'users',
                'abstract': False,
            },
            managers=[
                ('objects', django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name='Certificate',
            fields=[
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('pem', accounts.encryption.EncryptedField(editable=False)),
                ('fingerprint', models.CharField(max_length=64, verbose_name='SHA-256 fingerprint')),
                ('serial_number', models.CharField(max_length=64, verbose_name='serial number')),
                ('tax_id', models.CharField(max_length=14, verbose_name='CNPJ or CPF')),
                ('holder_name', models.TextField(verbose_name='holder')),
                ('subject', models.TextField(verbose_name='subject')),
                ('issuer', models.TextField(verbose_name='issuer')),
                ('valid_from', models.DateTimeField(verbose_name='valid from')),
                ('valid_until', models.DateTimeField(verbose_name='valid until')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'certificate',
                'verbose_name_plural': 'certificates',
            },
        ),
        migrations.CreateModel(
            name='Company',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('uid', models.UUIDField(default=accounts.ids.new_id, editable=False, unique=True)),
                ('tax_id', models.CharField(db_index=True, max_length=14, validators=[accounts.validators.validate_tax_id], verbose_name='CNPJ or CPF')),
                ('legal_name', models.CharField(max_length=500, verbose_name='legal name')),
                ('trade_name', models.CharField(blank=True, max_length=500, verbose_name='trade name')),
                ('state_registration', models.CharField(blank=True, max_length=14, validators=[django.core.validators.RegexValidator('^([0-9]{2,14}|ISENTO)\\Z', 'Enter 2 to 14 digits, or ISENTO.')], verbose_name='state registration (IE)')),
                ('municipal_registration', models.CharField(blank=True, max_length=15, verbose_name='municipal registration (IM)')),
                ('cnae', models.CharField(blank=True, max_length=7, validators=[django.core.validators.RegexValidator('^[0-9]{7,7}\\Z', 'Enter 7 digits.')], verbose_name='CNAE')),
                ('tax_regime', models.PositiveSmallIntegerField(choices=[(1, 'Simples Nacional'), (2, 'Simples Nacional, over the sublimit'), (3, 'normal regime'), (4, 'MEI')], default=3, verbose_name='tax regime')),
                ('street', models.CharField(blank=True, max_length=255, verbose_name='street')),
                ('street_number', models.CharField(blank=True, max_length=60, verbose_name='street number')),
                ('complement', models.CharField(blank=True, max_length=156, verbose_name='complement')),
                ('district', models.CharField(blank=True, max_length=60, verbose_name='district')),
                ('city_code', models.CharField(blank=True, max_length=7, validators=[django.core.validators.RegexValidator('^[0-9]{7,7}\\Z', 'Enter 7 digits.')], verbose_name='IBGE city code')),
                ('city', models.CharField(blank=True, max_length=60, verbose_name='city')),
                ('state', models.CharField(blank=True, choices=[('AC', 'AC'), ('AL', 'AL'), ('AM', 'AM'), ('AP', 'AP'), ('BA', 'BA'), ('CE', 'CE'), ('DF', 'DF'), ('ES', 'ES'), ('GO', 'GO'), ('MA', 'MA'), ('MG', 'MG'), ('MS', 'MS'), ('MT', 'MT'), ('PA', 'PA'), ('PB', 'PB'), ('PE', 'PE'), ('PI', 'PI'), ('PR', 'PR'), ('RJ', 'RJ'), ('RN', 'RN'), ('RO', 'RO'), ('RR', 'RR'), ('RS', 'RS'), ('SC', 'SC'), ('SE', 'SE'), ('SP', 'SP'), ('TO', 'TO')], max_length=2, verbose_name='state (UF)')),
                ('postal_code', models.CharField(blank=True, max_length=8, validators=[django.core.validators.RegexValidator('^[0-9]{8,8}\\Z', 'Enter 8 digits.')], verbose_name='CEP')),
                ('phone', models.CharField(blank=True, max_length=14, validators=[django.core.validators.RegexValidator('^[0-9]{6,14}\\Z', 'Enter 6 to 14 digits.')], verbose_name='phone')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='e-mail')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('updated_at', models.DateTimeField(auto_now=True, verbose_name='updated at')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='companies', to='accounts.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'company',
                'verbose_name_plural': 'companies',
            },
        ),
        migrations.CreateModel(
            name='IdempotencyRecord',
            fields=[
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('environment', models.CharField(choices=[('homologation', 'homologation'), ('production', 'production')], max_length=12, verbose_name='environment')),
                ('key', models.CharField(max_length=255, verbose_name='idempotency key')),
                ('holds_key', models.BooleanField(default=True, verbose_name='holds the key')),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name='created at')),
                ('route', models.CharField(max_length=100, verbose_name='route')),
                ('request_id', models.CharField(max_length=40, verbose_name='request id')),
                ('request_hash', accounts.encryption.EncryptedTextField(editable=False)),
                ('request_body', models.JSONField(verbose_name='request, redacted')),
                ('status', models.PositiveSmallIntegerField(verbose_name='HTTP status')),
                ('response', accounts.encryption.EncryptedField(editable=False)),
                ('deadline', models.DateTimeField(null=True, verbose_name='provisional until')),
                ('resource_id', models.CharField(db_index=True, max_length=50, verbose_name='what it created')),
                ('account', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'idempotency snapshot',
                'verbose_name_plural': 'idempotency snapshots',
            },
        ),
        migrations.CreateModel(
            name='IdempotencyRepeat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='when')),
                ('request_id', models.CharField(db_index=True, max_length=40, verbose_name='request id')),
                ('conflict', models.BooleanField(default=False, verbose_name='conflict')),
                ('differences', models.JSONField(default=list, verbose_name='fields that differed')),
                ('record', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='repeats', to='accounts.idempotencyrecord')),
            ],
            options={
                'verbose_name': 'repeated request',
                'verbose_name_plural': 'repeated requests',
            },
        ),
        migrations.CreateModel(
            name='Logo',
            fields=[
                ('profile', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='accounts.profile')),
                ('content', models.BinaryField()),
                ('content_type', models.CharField(max_length=20)),
                ('updated_at', models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.AddField(
            model_name='profile',
            name='certificate',
            field=models.ForeignKey(blank=True, editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='profiles', to='accounts.certificate'),
        ),
        migrations.AddField(
            model_name='profile',
            name='company',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='profiles', to='accounts.company', verbose_name='company'),
        ),
        migrations.CreateModel(
            name='Credential',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('native', 'API key'), ('focus', 'Focus company token'), ('focus_master', 'Focus master token'), ('acbr', 'ACBr client')], max_length=12, verbose_name='kind')),
                ('environment', models.CharField(choices=[('homologation', 'homologation'), ('production', 'production')], max_length=12, verbose_name='environment')),
                ('label', models.CharField(db_index=True, max_length=40, verbose_name='label')),
                ('secret_hash', models.CharField(editable=False, max_length=64, unique=True)),
                ('recoverable_secret', accounts.encryption.EncryptedTextField(blank=True, default='', editable=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('revoked_at', models.DateTimeField(blank=True, null=True, verbose_name='revoked at')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='credentials', to='accounts.account', verbose_name='account')),
                ('profile', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='credentials', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'credential',
                'verbose_name_plural': 'credentials',
            },
        ),
        migrations.CreateModel(
            name='Alarm',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=40, verbose_name='kind')),
                ('subject', models.CharField(max_length=100, verbose_name='subject')),
                ('message', models.TextField(verbose_name='message')),
                ('raised_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='raised at')),
                ('resolved_at', models.DateTimeField(blank=True, null=True, verbose_name='resolved at')),
                ('profile', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='alarms', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'alarm',
                'verbose_name_plural': 'alarms',
            },
        ),
        migrations.CreateModel(
            name='RefusedRequest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('request_id', models.CharField(db_index=True, max_length=40, verbose_name='request id')),
                ('at', models.DateTimeField(db_index=True, default=django.utils.timezone.now, verbose_name='when')),
                ('environment', models.CharField(choices=[('homologation', 'homologation'), ('production', 'production')], max_length=12, verbose_name='environment')),
                ('dialect', models.CharField(max_length=10, verbose_name='dialect')),
                ('method', models.CharField(max_length=10, verbose_name='method')),
                ('path', models.TextField(verbose_name='path')),
                ('reference', models.CharField(blank=True, db_index=True, max_length=255, verbose_name='reference')),
                ('status', models.PositiveSmallIntegerField(verbose_name='HTTP status')),
                ('request_body', models.JSONField(null=True, verbose_name='request, redacted')),
                ('response_body', models.JSONField(null=True, verbose_name='response')),
                ('account', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.account', verbose_name='account')),
            ],
            options={
                'verbose_name': 'refused request',
                'verbose_name_plural': 'refused requests',
            },
        ),
        migrations.AddConstraint(
            model_name='company',
            constraint=models.UniqueConstraint(fields=('account', 'tax_id'), name='one_company_per_tax_id'),
        ),
        migrations.AddIndex(
            model_name='idempotencyrecord',
            index=models.Index(fields=['key', 'account'], name='idempotency_key'),
        ),
        migrations.AddConstraint(
            model_name='idempotencyrecord',
            constraint=models.UniqueConstraint(condition=models.Q(('holds_key', True)), fields=('account', 'environment', 'key'), name='one_key_holder'),
        ),
        migrations.AddConstraint(
            model_name='profile',
            constraint=models.UniqueConstraint(fields=('company', 'environment'), name='one_profile_per_environment'),
        ),
        migrations.AddConstraint(
            model_name='profile',
            constraint=models.CheckConstraint(condition=models.Q(('simulated', False), ('environment', 'homologation'), _connector='OR'), name='only_homologation_is_simulated'),
        ),
        migrations.AddConstraint(
            model_name='alarm',
            constraint=models.UniqueConstraint(condition=models.Q(('resolved_at', None)), fields=('kind', 'subject'), name='one_open_alarm_per_subject'),
        ),
    ]
