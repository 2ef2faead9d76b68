from fiscal_project.settings import env, mailer


def mail_through(settings, url):
    """As if EMAIL_URL were this."""
    settings.MAILERS = {"default": mailer(env.email_url_config(url))}
