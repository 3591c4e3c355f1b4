"""The kernel's checks. `Rules.checks` says which of them a kernel makes, and in what order."""

from openral_census.kernel.checks import itself, world

CHECKS = {
    check.name: check for check in (itself.LINKS, itself.PAYLOADS, world.LINKS, world.PAYLOADS)
}
