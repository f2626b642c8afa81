"""Measures masking on the commands of tldr-pages. `docs/safety.md` has the method.

usage: masking.py TLDR_CHECKOUT rules|held-out [--show]
"""

import base64
import hashlib
import json
import pathlib
import random
import re
import shlex
import string
import subprocess
import sys
import uuid

ROOT = pathlib.Path(__file__).resolve().parents[2]
SECRETS_PER_FORM = 20
# A secret has leaked if this many of its characters in a row are shown.
LEAKED_RUN = 6
SLOT = "\0"

PLACEHOLDER = re.compile(r"\{\{(.*?\}*)\}\}")
OPTION = re.compile(r"\{\{\[([^|\]]*)\|(?:[^\]]*\|)?([^\]]*)\]\}\}")
# A placeholder is a secret if its name, or a part of it such as in `user:password`, ends like this.
SECRET = re.compile(
    r"(?<![^:@%=, ])(?:[a-z0-9_-]*(?:password|passwd|passphrase|passcode|token|secret"
    r"|(?:api|access|secret|auth|license|encryption)[_-]?key)|(?:[a-z]+_)*(?:pass|pwd|psk))\d?(?![^:@%, ])",
    re.IGNORECASE,
)
WORDS = "summer dragon monkey sunshine welcome football charlie orange freedom winter pepper".split()


def random_token(rng):
    length = rng.choice([20, 24, 32, 40, 64])
    raw = rng.randbytes(length)
    return rng.choice([
        "".join(rng.choices(string.ascii_letters + string.digits, k=length)),
        base64.b64encode(raw).decode()[:length],
        base64.urlsafe_b64encode(raw).decode()[:length],
        raw.hex()[:length],
        str(uuid.UUID(bytes=raw[:16], version=4)),
    ])


def human_password(rng):
    word, other = rng.sample(WORDS, 2)
    return rng.choice([
        word + other,
        f"{word}{rng.randrange(100)}",
        f"{word.title()}{rng.randrange(1990, 2030)}",
        f"{word.title()}{rng.randrange(1000)}{rng.choice('!#*')}",
        word.title().translate(str.maketrans("aeo", "@30")) + "1!",
    ])


def forms(checkout, half):
    """Each example of each program in `half`, with short and with long options."""
    for page in sorted(pathlib.Path(checkout).glob("pages/*/*.md")):
        # The pages of a program's subcommands stay in its half.
        program = page.stem.split("-")[0]
        if ["rules", "held-out"][hashlib.sha256(program.encode()).digest()[0] % 2] != half:
            continue
        for example in re.findall(r"^`(.*)`$", page.read_text(), re.MULTILINE):
            for spelling in sorted({OPTION.sub(r"\1", example), OPTION.sub(r"\2", example)}):
                yield PLACEHOLDER.sub(lambda it: SECRET.sub(SLOT, it[1]), spelling)


def arguments(form):
    """What `ps` would show: a pipeline runs as the script of a shell."""
    try:
        is_script = re.search(r" (\||&&|<+|>+) |; |\$\(", form)
        return ["sh", "-c", form] if is_script else shlex.split(form)
    except ValueError:
        return ["sh", "-c", form]


def masked(commands):
    example = "cargo run -q --release -p xtop-plugin-samurai --example mask".split()
    lines = "".join(json.dumps(command) + "\n" for command in commands)
    run = subprocess.run(example, cwd=ROOT, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    return run.stdout.split("\n")


def leaks(with_secrets, make_secret):
    rng = random.Random(0)
    cases = [(form, make_secret(rng)) for form in with_secrets for _ in range(SECRETS_PER_FORM)]
    planted = ([word.replace(SLOT, secret) for word in arguments(form)] for form, secret in cases)
    for (form, secret), shown in zip(cases, masked(planted)):
        runs = (secret[at : at + LEAKED_RUN] for at in range(len(secret) - LEAKED_RUN + 1))
        yield form.replace(SLOT, "X") if any(run in shown and run not in form for run in runs) else None


def losses(plain):
    for form, shown in zip(plain, masked(map(arguments, plain))):
        yield f"{form}  ->  {shown}" if shown.count("***") > form.count("***") else None


def main(checkout, half, show=None):
    every = sorted(set(forms(checkout, half)))
    with_secrets = [form for form in every if SLOT in form]
    plain = [form for form in every if SLOT not in form]
    print(f"{len(with_secrets)} forms with a secret, {len(plain)} without")
    for title, outcomes in [
        ("Random tokens that leak", list(leaks(with_secrets, random_token))),
        ("Human passwords that leak", list(leaks(with_secrets, human_password))),
        ("Lines without a secret that lose something", list(losses(plain))),
    ]:
        faults = list(filter(None, outcomes))
        print(f"{title}: {100 * len(faults) / len(outcomes):.1f}%")
        for fault in sorted(set(faults)) if show else []:
            print(f"  {faults.count(fault):2} {fault}")


if __name__ == "__main__":
    main(*sys.argv[1:])
