"""A stand-in for sendmail, which keeps each mail in a file."""

import email
import email.policy

from conftest import NO_MAIL, until

SENDMAIL = """#!/bin/sh
file=$(mktemp '{folder}'/XXXXXX)
{{ echo "$(id -un) $*"; cat; }} > "$file"
mv "$file" "$file.$(date +%s%N).mail"
"""


class Mailbox:
    def __init__(self, user):
        """Becomes the SENDMAIL of the user's machine."""
        self.program = user.write("mail/sendmail", SENDMAIL.format(folder=user.dir / "mail"))
        self.seen = set()
        machine = getattr(user, "machine", None)
        settings = machine.path("/etc/roost/roost.conf") if machine else user.home / "roost.conf"
        settings.write_text(settings.read_text().replace(NO_MAIL, f"SENDMAIL = {self.program}"))

    def unread(self):
        return sorted(set(self.program.parent.glob("*.mail")) - self.seen, key=lambda path: path.suffixes)

    def next(self):
        """Waits for a mail, and holds it to the RFCs. It has `account`, `arguments` and `text` too."""
        path = until(self.unread)[0]
        self.seen.add(path)
        call, _, raw = path.read_bytes().partition(b"\n")
        assert raw.isascii() and b"\r" not in raw and max(map(len, raw.splitlines())) <= 998
        mail = email.message_from_bytes(raw, policy=email.policy.strict)
        assert sorted(mail.keys()) == ["Auto-Submitted", "Content-Transfer-Encoding", "Content-Type", "Date",
                                       "From", "MIME-Version", "Message-ID", "Subject", "To"]
        assert [defect for value in mail.values() for defect in value.defects] == []
        assert all(len(line) <= 76 for line in raw.splitlines() if b"=?utf-8?" in line and b"?=" in line[-2:])
        mail.account, *mail.arguments = call.decode().split()
        mail.text = mail.get_content(errors="strict")
        return mail

    def until_marker(self, user):
        """The mails that come before that of a new job. One user's mails keep their order."""
        user.run("roost", "run", "--notify", "--name", "marker", "true")
        return list(iter(lambda: None if "(marker)" in (mail := self.next())["Subject"] else mail, None))
