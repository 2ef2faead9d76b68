import accounts.encryption
import accounts.ids
import django.db.models.deletion
import django.utils.timezone
import issuance.models.documents
import issuance.models.names
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Block',
            fields=[
                ('subject', models.CharField(max_length=80, primary_key=True, serialize=False)),
                ('until', models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Budget',
            fields=[
                ('subject', models.CharField(max_length=100, primary_key=True, serialize=False)),
                ('spent', models.JSONField(default=list)),
                ('updated_at', models.DateTimeField(auto_now=True, db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name='Exchange',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('subject', models.UUIDField(db_index=True)),
                ('operation', models.CharField(choices=[('send', 'send'), ('query', 'query'), ('mention', 'named in the answer to another attempt')], max_length=7, verbose_name='operation')),
                ('certificate', models.UUIDField(null=True)),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='started at')),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished at')),
                ('verdict', models.CharField(blank=True, max_length=14, verbose_name='verdict')),
                ('code', models.CharField(blank=True, max_length=20, verbose_name='status code')),
                ('message', models.TextField(blank=True, verbose_name='message')),
                ('notices', models.JSONField(default=list)),
                ('http_status', models.PositiveSmallIntegerField(null=True, verbose_name='HTTP status')),
                ('response', models.BinaryField(default=b'')),
            ],
            options={
                'verbose_name': 'exchange with the authority',
                'verbose_name_plural': 'exchanges with the authority',
            },
        ),
        migrations.CreateModel(
            name='Printout',
            fields=[
                ('key', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('content', models.BinaryField()),
                ('created_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name='StatusReading',
            fields=[
                ('subject', models.CharField(max_length=60, primary_key=True, serialize=False)),
                ('asked_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('code', models.CharField(blank=True, max_length=20)),
                ('message', models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('due_at', models.DateTimeField(blank=True, editable=False, null=True, verbose_name='next work at')),
                ('lease_token', models.UUIDField(blank=True, editable=False, null=True)),
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('realm', models.CharField(choices=[('production', 'production'), ('homologation', 'homologation'), ('simulator', 'simulator')], max_length=12, verbose_name='realm')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('authorizer', models.CharField(max_length=8, verbose_name='authorizer')),
                ('signed_xml', models.BinaryField()),
                ('digest', models.CharField(max_length=64, verbose_name='digest')),
                ('tries', models.PositiveIntegerField(default=0, verbose_name='retries')),
                ('code', models.CharField(blank=True, max_length=20, verbose_name='status code')),
                ('message', models.TextField(blank=True, verbose_name="authority's message")),
                ('notices', models.JSONField(default=list, verbose_name='further messages')),
                ('protocol', models.CharField(blank=True, max_length=50, verbose_name='protocol')),
                ('received_at', models.DateTimeField(null=True, verbose_name='received by the authority at')),
                ('receipt', models.BinaryField(default=b'')),
                ('state', models.CharField(choices=[('pending', 'pending'), ('authorized', 'authorized'), ('denied', 'denied'), ('cancelled', 'cancelled'), ('rejected', 'rejected'), ('dropped', 'not accepted; its number went to the next attempt'), ('replaced', 'sent without an answer, and replaced'), ('absent', 'replaced, and not found at the authority'), ('surplus', 'authorized beside the valid note; to be cancelled'), ('duplicate', 'authorized beside the valid note; cancellation refused')], default='pending', max_length=10, verbose_name='state')),
                ('series', models.PositiveIntegerField(verbose_name='series')),
                ('number', models.PositiveBigIntegerField(verbose_name='number')),
                ('number_from_caller', models.BooleanField(default=False, verbose_name='the caller chose the number')),
                ('movable', models.BooleanField(default=True, verbose_name='may enter or leave contingency')),
                ('emission_type', models.PositiveSmallIntegerField(default=1, verbose_name='tpEmis')),
                ('layout', models.CharField(blank=True, max_length=1, verbose_name='NFS-e layout')),
                ('query_key', models.CharField(max_length=50)),
                ('key', models.CharField(blank=True, max_length=50, verbose_name='access key')),
                ('signed_with', models.UUIDField(editable=False, null=True)),
                ('source', accounts.encryption.EncryptedField(default=b'', editable=False)),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'attempt',
                'verbose_name_plural': 'attempts',
            },
        ),
        migrations.CreateModel(
            name='Batch',
            fields=[
                ('due_at', models.DateTimeField(blank=True, editable=False, null=True, verbose_name='next work at')),
                ('lease_token', models.UUIDField(blank=True, editable=False, null=True)),
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('file_name', models.CharField(blank=True, max_length=255, verbose_name='file')),
                ('size', models.PositiveIntegerField(verbose_name='rows')),
                ('preview', models.BooleanField(default=False, verbose_name='only validates')),
                ('resends', models.BooleanField(default=False, verbose_name='corrects failed invoices')),
                ('default_names', models.JSONField(default=list, editable=False)),
                ('lacks', models.JSONField(default=list, verbose_name='waiting for')),
                ('accepted_at', models.DateTimeField(null=True, verbose_name='accepted at')),
                ('progressed_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='last progress at')),
                ('stopped_at', models.DateTimeField(null=True, verbose_name='stopped at')),
                ('finished_at', models.DateTimeField(null=True, verbose_name='finished at')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='batches', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'batch',
                'verbose_name_plural': 'batches',
            },
        ),
        migrations.CreateModel(
            name='Counter',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('realm', models.CharField(choices=[('production', 'production'), ('homologation', 'homologation'), ('simulator', 'simulator')], max_length=12, verbose_name='realm')),
                ('tax_id', models.CharField(max_length=14, verbose_name='CNPJ or CPF')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('series', models.PositiveIntegerField(verbose_name='series')),
                ('next_number', models.PositiveBigIntegerField(default=1, verbose_name='next number')),
                ('highest_taken', models.PositiveBigIntegerField(default=0, editable=False)),
                ('owned', models.BooleanField(default=False, verbose_name='owned')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='counters', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'series',
                'verbose_name_plural': 'series',
            },
        ),
        migrations.CreateModel(
            name='Document',
            fields=[
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('status', models.CharField(choices=[('pending', 'pending'), ('authorized', 'authorized'), ('offline', 'issued offline, to be transmitted'), ('offline_rejected', 'issued offline, then rejected'), ('rejected', 'rejected'), ('failed', 'could not be transmitted'), ('denied', 'denied'), ('cancelled', 'cancelled'), ('substituted', 'substituted')], default='pending', max_length=16, verbose_name='status')),
                ('attempt_count', models.PositiveSmallIntegerField(default=1, verbose_name='attempts')),
                ('event_count', models.PositiveSmallIntegerField(default=0, verbose_name='events')),
                ('issued_at', models.DateTimeField(verbose_name='issued at')),
                ('total', models.DecimalField(decimal_places=2, max_digits=17, verbose_name='total')),
                ('recipient_tax_id', models.CharField(blank=True, max_length=40, verbose_name="recipient's CNPJ or CPF")),
                ('recipient_name', models.TextField(blank=True, verbose_name='recipient')),
                ('recipient_search', issuance.models.names.SearchNameField(default='', editable=False, max_length=40, source='recipient_name')),
                ('recipient_emails', models.JSONField(default=list, verbose_name="recipient's e-mail")),
                ('competence', models.CharField(blank=True, max_length=10, verbose_name='competence')),
                ('replaces_key', models.CharField(blank=True, max_length=50, verbose_name='key of the invoice that it substitutes')),
                ('file_token', models.CharField(default=issuance.models.documents.new_file_token, editable=False, max_length=32)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='updated at')),
                ('attempt', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='issuance.attempt')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='documents', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'issued document',
                'verbose_name_plural': 'issued documents',
            },
        ),
        migrations.AddField(
            model_name='attempt',
            name='document',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='attempts', to='issuance.document'),
        ),
        migrations.CreateModel(
            name='Event',
            fields=[
                ('due_at', models.DateTimeField(blank=True, editable=False, null=True, verbose_name='next work at')),
                ('lease_token', models.UUIDField(blank=True, editable=False, null=True)),
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('realm', models.CharField(choices=[('production', 'production'), ('homologation', 'homologation'), ('simulator', 'simulator')], max_length=12, verbose_name='realm')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('authorizer', models.CharField(max_length=8, verbose_name='authorizer')),
                ('signed_xml', models.BinaryField()),
                ('digest', models.CharField(max_length=64, verbose_name='digest')),
                ('tries', models.PositiveIntegerField(default=0, verbose_name='retries')),
                ('code', models.CharField(blank=True, max_length=20, verbose_name='status code')),
                ('message', models.TextField(blank=True, verbose_name="authority's message")),
                ('notices', models.JSONField(default=list, verbose_name='further messages')),
                ('protocol', models.CharField(blank=True, max_length=50, verbose_name='protocol')),
                ('received_at', models.DateTimeField(null=True, verbose_name='received by the authority at')),
                ('receipt', models.BinaryField(default=b'')),
                ('state', models.CharField(choices=[('pending', 'pending'), ('registered', 'registered'), ('rejected', 'rejected')], default='pending', max_length=10, verbose_name='state')),
                ('key', models.CharField(db_index=True, max_length=50, verbose_name='access key')),
                ('type', models.CharField(max_length=6, verbose_name='event type')),
                ('sequence', models.PositiveSmallIntegerField(default=1, verbose_name='sequence')),
                ('text', models.TextField(blank=True, verbose_name='justification or correction')),
                ('reason_code', models.CharField(blank=True, max_length=2, verbose_name='reason code')),
                ('found_xml', models.BinaryField(default=b'')),
                ('attempt', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='events', to='issuance.attempt')),
                ('document', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='events', to='issuance.document')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'event',
                'verbose_name_plural': 'events',
            },
        ),
        migrations.CreateModel(
            name='Health',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(blank=True, editable=False, null=True, verbose_name='next work at')),
                ('lease_token', models.UUIDField(blank=True, editable=False, null=True)),
                ('realm', models.CharField(choices=[('production', 'production'), ('homologation', 'homologation'), ('simulator', 'simulator')], max_length=12, verbose_name='realm')),
                ('authorizer', models.CharField(max_length=8, verbose_name='authorizer')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('state', models.CharField(blank=True, max_length=2, verbose_name='state (UF)')),
                ('available', models.BooleanField(default=True, verbose_name='available')),
                ('since', models.DateTimeField(default=django.utils.timezone.now, verbose_name='since')),
                ('checked_at', models.DateTimeField(null=True, verbose_name='last checked at')),
                ('failures', models.PositiveIntegerField(default=0, verbose_name='failures in a row')),
                ('message', models.TextField(blank=True, verbose_name='last answer')),
                ('layout', models.CharField(blank=True, max_length=1, verbose_name='NFS-e layout last accepted')),
                ('witness', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'authorizer health',
                'verbose_name_plural': 'authorizer health',
            },
        ),
        migrations.CreateModel(
            name='Jump',
            fields=[
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('first', models.PositiveBigIntegerField(verbose_name='first number')),
                ('last', models.PositiveBigIntegerField(verbose_name='last number')),
                ('reason', models.TextField(verbose_name='reason')),
                ('counter', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='jumps', to='issuance.counter')),
            ],
            options={
                'verbose_name': 'skipped range',
                'verbose_name_plural': 'skipped ranges',
            },
        ),
        migrations.CreateModel(
            name='Reference',
            fields=[
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('scope', models.CharField(editable=False, max_length=30)),
                ('value', models.CharField(max_length=200, verbose_name='reference')),
                ('dialect', models.CharField(choices=[('native', 'native'), ('focus', 'Focus NFe'), ('acbr', 'ACBr API')], max_length=6, verbose_name='dialect')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('document', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='current_for', to='issuance.document')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='references', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'reference',
                'verbose_name_plural': 'references',
            },
        ),
        migrations.CreateModel(
            name='HistoryEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='when')),
                ('what', models.CharField(max_length=40, verbose_name='what')),
                ('detail', models.JSONField(default=dict, verbose_name='detail')),
                ('request_id', models.CharField(blank=True, max_length=40, verbose_name='request id')),
                ('document', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='issuance.document')),
                ('reference', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='history', to='issuance.reference')),
            ],
            options={
                'verbose_name': 'history entry',
                'verbose_name_plural': 'history',
            },
        ),
        migrations.AddField(
            model_name='document',
            name='reference',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='documents', to='issuance.reference'),
        ),
        migrations.CreateModel(
            name='BatchRow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('line', models.PositiveIntegerField(verbose_name='line')),
                ('state', models.CharField(choices=[('waiting', 'waiting'), ('sending', 'made an invoice, whose outcome is awaited'), ('sent', 'made an invoice'), ('existing', 'its reference was taken'), ('invalid', 'invalid'), ('valid', 'would make an invoice'), ('stopped', 'not reached before the stop')], default='waiting', max_length=8, verbose_name='state')),
                ('reference_value', models.CharField(blank=True, max_length=60, verbose_name='reference')),
                ('request', models.TextField()),
                ('fingerprint', models.CharField(editable=False, max_length=64, null=True)),
                ('errors', models.JSONField(default=list, verbose_name='errors')),
                ('resent', models.BooleanField(default=False, verbose_name='corrects a failed invoice')),
                ('repeats_line', models.PositiveIntegerField(null=True, verbose_name='repeats line')),
                ('divergent', models.BooleanField(default=False, verbose_name='differs from the existing invoice')),
                ('differences', models.JSONField(default=list, verbose_name='differences')),
                ('batch', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='rows', to='issuance.batch')),
                ('reference', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='issuance.reference')),
            ],
            options={
                'verbose_name': 'batch row',
                'verbose_name_plural': 'batch rows',
            },
        ),
        migrations.CreateModel(
            name='Voiding',
            fields=[
                ('due_at', models.DateTimeField(blank=True, editable=False, null=True, verbose_name='next work at')),
                ('lease_token', models.UUIDField(blank=True, editable=False, null=True)),
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('realm', models.CharField(choices=[('production', 'production'), ('homologation', 'homologation'), ('simulator', 'simulator')], max_length=12, verbose_name='realm')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4, verbose_name='kind')),
                ('authorizer', models.CharField(max_length=8, verbose_name='authorizer')),
                ('signed_xml', models.BinaryField()),
                ('digest', models.CharField(max_length=64, verbose_name='digest')),
                ('tries', models.PositiveIntegerField(default=0, verbose_name='retries')),
                ('code', models.CharField(blank=True, max_length=20, verbose_name='status code')),
                ('message', models.TextField(blank=True, verbose_name="authority's message")),
                ('notices', models.JSONField(default=list, verbose_name='further messages')),
                ('protocol', models.CharField(blank=True, max_length=50, verbose_name='protocol')),
                ('received_at', models.DateTimeField(null=True, verbose_name='received by the authority at')),
                ('receipt', models.BinaryField(default=b'')),
                ('state', models.CharField(choices=[('pending', 'pending'), ('registered', 'registered'), ('rejected', 'rejected')], default='pending', max_length=10, verbose_name='state')),
                ('year', models.PositiveSmallIntegerField(verbose_name='year')),
                ('first', models.PositiveBigIntegerField(verbose_name='first number')),
                ('last', models.PositiveBigIntegerField(verbose_name='last number')),
                ('justification', models.TextField(verbose_name='justification')),
                ('automatic', models.BooleanField(default=False, verbose_name='automatic')),
                ('file_token', models.CharField(default=issuance.models.documents.new_file_token, editable=False, max_length=32)),
                ('counter', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='voidings', to='issuance.counter')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.profile')),
            ],
            options={
                'verbose_name': 'voiding',
                'verbose_name_plural': 'voidings',
            },
        ),
        migrations.CreateModel(
            name='Number',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveBigIntegerField(verbose_name='number')),
                ('state', models.CharField(choices=[('held', 'held by a document'), ('abandoned', 'abandoned'), ('voiding', 'being voided'), ('voided', 'voided'), ('gap', 'recorded as a gap')], default='held', max_length=10, verbose_name='state')),
                ('from_caller', models.BooleanField(default=False, verbose_name='the caller chose it')),
                ('reason', models.TextField(blank=True, verbose_name='reason')),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='changed at')),
                ('counter', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='numbers', to='issuance.counter')),
                ('document', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='issuance.document')),
                ('voiding', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='issuance.voiding')),
            ],
            options={
                'verbose_name': 'number',
                'verbose_name_plural': 'numbers',
            },
        ),
        migrations.CreateModel(
            name='ZipImport',
            fields=[
                ('due_at', models.DateTimeField(blank=True, editable=False, null=True, verbose_name='next work at')),
                ('lease_token', models.UUIDField(blank=True, editable=False, null=True)),
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('content', models.BinaryField()),
                ('report', models.JSONField(null=True)),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.profile')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='AcbrBatch',
            fields=[
                ('id', models.UUIDField(default=accounts.ids.new_id, editable=False, primary_key=True, serialize=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, editable=False, verbose_name='created at')),
                ('kind', models.CharField(choices=[('nfe', 'NF-e'), ('nfce', 'NFC-e'), ('nfse', 'NFS-e')], max_length=4)),
                ('reference', models.CharField(blank=True, max_length=50)),
                ('label', models.CharField(blank=True, max_length=60)),
                ('document_ids', models.JSONField()),
                ('account', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.account')),
                ('profile', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.profile')),
            ],
            options={
                'indexes': [models.Index(fields=['profile', 'kind', 'id'], name='acbr_batch_list')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('reference', ''), _negated=True), fields=('reference', 'account'), name='one_acbr_batch_per_reference')],
            },
        ),
        migrations.AddIndex(
            model_name='batch',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='batch_due'),
        ),
        migrations.AddIndex(
            model_name='batch',
            index=models.Index(fields=['profile', 'id'], name='batch_list'),
        ),
        migrations.AddConstraint(
            model_name='counter',
            constraint=models.UniqueConstraint(fields=('profile', 'realm', 'kind', 'series'), name='one_counter'),
        ),
        migrations.AddConstraint(
            model_name='counter',
            constraint=models.UniqueConstraint(condition=models.Q(('owned', True)), fields=('tax_id', 'realm', 'kind', 'series'), name='one_series_owner'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='attempt_due'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(fields=['key'], name='attempt_key'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(condition=models.Q(('kind', 'nfse')), fields=['query_key'], name='attempt_dps'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(condition=models.Q(('kind', 'nfse')), fields=['protocol'], name='attempt_nfse_number'),
        ),
        migrations.AddIndex(
            model_name='attempt',
            index=models.Index(condition=models.Q(('state', 'authorized'), _negated=True), fields=['state'], name='attempt_unusual'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='event_due'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('state', 'registered'), _negated=True), fields=['state', 'id'], name='event_unusual'),
        ),
        migrations.AddIndex(
            model_name='event',
            index=models.Index(condition=models.Q(('document', None)), fields=['profile', 'id'], name='manifestation_list'),
        ),
        migrations.AddConstraint(
            model_name='event',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'rejected'), _negated=True), fields=('key', 'type', 'sequence', 'profile', 'realm'), name='one_live_event'),
        ),
        migrations.AddConstraint(
            model_name='health',
            constraint=models.UniqueConstraint(fields=('realm', 'authorizer', 'kind', 'state'), name='one_health_row'),
        ),
        migrations.AddIndex(
            model_name='reference',
            index=models.Index(fields=['profile', 'kind', 'id'], name='reference_list'),
        ),
        migrations.AddIndex(
            model_name='reference',
            index=models.Index(fields=['profile', 'kind', 'dialect', 'id'], name='reference_dialect_list'),
        ),
        migrations.AddConstraint(
            model_name='reference',
            constraint=models.UniqueConstraint(fields=('value', 'scope'), name='one_reference_per_scope'),
        ),
        migrations.AddIndex(
            model_name='historyentry',
            index=models.Index(condition=models.Q(('what', 'request')), fields=['request_id'], name='history_request'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(fields=['profile', 'issued_at'], name='document_period'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(condition=models.Q(('status', 'authorized'), _negated=True), fields=['status', 'id'], name='document_unusual'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(condition=models.Q(('kind', 'nfse')), fields=['profile', 'issued_at', 'reference'], name='service_period'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(condition=models.Q(('kind', 'nfse')), fields=['profile', 'competence', 'reference'], name='service_competence'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(condition=models.Q(('recipient_tax_id__gt', '')), fields=['recipient_tax_id', 'id'], name='document_customer'),
        ),
        migrations.AddIndex(
            model_name='document',
            index=models.Index(condition=models.Q(('recipient_search__gt', '')), fields=['recipient_search', 'id'], name='document_name'),
        ),
        migrations.AddIndex(
            model_name='batchrow',
            index=models.Index(fields=['batch', 'state', 'line'], name='batch_row_state'),
        ),
        migrations.AddIndex(
            model_name='batchrow',
            index=models.Index(fields=['batch', 'reference_value', 'line'], name='batch_row_reference'),
        ),
        migrations.AddIndex(
            model_name='batchrow',
            index=models.Index(condition=models.Q(('fingerprint__isnull', False)), fields=['fingerprint'], name='batch_row_fingerprint'),
        ),
        migrations.AddConstraint(
            model_name='batchrow',
            constraint=models.UniqueConstraint(fields=('batch', 'line'), name='one_row_per_line'),
        ),
        migrations.AddIndex(
            model_name='voiding',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='voiding_due'),
        ),
        migrations.AddIndex(
            model_name='number',
            index=models.Index(condition=models.Q(('state', 'held'), _negated=True), fields=['state', 'changed_at'], name='number_unused'),
        ),
        migrations.AddConstraint(
            model_name='number',
            constraint=models.UniqueConstraint(fields=('counter', 'number'), name='one_row_per_number'),
        ),
        migrations.AddIndex(
            model_name='zipimport',
            index=models.Index(condition=models.Q(('due_at__isnull', False)), fields=['due_at'], name='zipimport_due'),
        ),
    ]
