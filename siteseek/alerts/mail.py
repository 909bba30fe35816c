"""Sending mail, as HTML with a plain-text alternative.

Apprise parses the URL and knows each provider's server, but smtplib sends the mail. Apprise does not say why a mail
failed, and a wrong password must not be retried as if the message were at fault.
"""

from __future__ import annotations

import smtplib
import ssl
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr, formatdate, make_msgid
from typing import Any

from siteseek.alerts.markup import as_html, as_text
from siteseek.alerts.messages import Span
from siteseek.alerts.posting import TIMEOUT_SECONDS, PartlyDelivered, Refused, unreachable
from siteseek.crawldb.errors import SiteseekError
from siteseek.crawldb.wording import counted


def send_mail(account: Any, subject: str, body: Sequence[Span]) -> None:
    """`account` is Apprise's NotifyEmail. Each `to` address gets its own mail, and only the first has the copies."""
    if not account.targets:
        raise SiteseekError("it names no valid address; add one to the URL as to=ann@example.com")
    codes: dict[str, int] = {}
    with _plain_errors(), _connected(account) as server:
        for n, (name, address) in enumerate(account.targets):
            cc, bcc = (sorted(account.cc), sorted(account.bcc)) if n == 0 else ([], [])
            mail = _mail(account, subject, body, to=formataddr((name or "", address)), cc=cc)
            recipients = list(dict.fromkeys([address, *cc, *bcc]))
            try:
                refused = server.send_message(mail, account.from_addr[1], recipients)
            except smtplib.SMTPRecipientsRefused as error:
                refused = error.recipients
            codes |= {one: refused[one][0] if one in refused else 250 for one in recipients}
    if failures := [code for code in codes.values() if code != 250]:
        # An address that is refused for good must not make the others get the mail again in every run.
        is_settled = len(failures) < len(codes) and min(failures) >= 500
        cause = f"the server refused {len(failures)} of {counted(len(codes), 'recipient')} with {min(failures)}"
        raise (PartlyDelivered if is_settled else SiteseekError)(cause)


def _mail(account: Any, subject: str, body: Sequence[Span], *, to: str, cc: Sequence[str]) -> EmailMessage:
    name, address = account.from_addr
    headers = {
        "From": formataddr(("siteseek" if name in (False, account.app_id) else name, address)),
        "To": to,
        "Cc": ", ".join(cc),
        "Reply-To": ", ".join(sorted(account.reply_to)),
        "Subject": subject,
        "Date": formatdate(usegmt=True),
        "Message-ID": make_msgid(domain=address.rpartition("@")[2]),
        "Auto-Submitted": "auto-generated",  # so that no out-of-office reply comes back
    }
    mail = EmailMessage(SMTP.clone(cte_type="7bit"))
    for key, value in (headers | account.headers).items():
        if value:
            del mail[key]
            mail[key] = value
    mail.set_content(as_text(body))
    if account.resolve_format("html") == "html":
        mail.add_alternative(as_html(body), subtype="html")
    return mail


@contextmanager
def _connected(account: Any) -> Iterator[smtplib.SMTP]:
    context = ssl.create_default_context()
    if not account.verify_certificate:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    server = (
        smtplib.SMTP_SSL(account.smtp_host, account.port, timeout=TIMEOUT_SECONDS, context=context)
        if account.secure_mode == "ssl"
        else smtplib.SMTP(account.smtp_host, account.port, timeout=TIMEOUT_SECONDS)
    )
    with closing(server):
        if account.secure_mode == "starttls":
            server.starttls(context=context)
        if account.user and account.password:
            server.login(account.user, account.password)
        yield server
        with suppress(OSError):  # the mail is accepted by now
            server.quit()


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Translate SMTP errors. The server's reply may echo the login, so only its code is reported."""
    try:
        yield
    except smtplib.SMTPAuthenticationError as error:
        raise SiteseekError(
            f"the login was refused with {error.smtp_code}; many providers want an app password"
        ) from None
    except smtplib.SMTPResponseException as error:
        is_the_message = isinstance(error, smtplib.SMTPDataError) or error.smtp_code == 552
        kind = Refused if is_the_message and error.smtp_code >= 500 else SiteseekError
        raise kind(f"the server answered {error.smtp_code}") from None
    except smtplib.SMTPNotSupportedError:
        raise SiteseekError(
            "the server offers no STARTTLS or no login here; check mailtos://, the port and mode="
        ) from None
    except ssl.SSLCertVerificationError:
        raise SiteseekError("the server's certificate is not trusted; for a private CA set SSL_CERT_FILE") from None
    except OSError as error:
        raise unreachable(error) from None
    except ValueError:
        raise SiteseekError("its login, an address or a header holds a character that mail does not allow") from None
