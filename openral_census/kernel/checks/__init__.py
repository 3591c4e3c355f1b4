"""The kernel's checks. `Rules.checks` says which of them a kernel makes, and in what order."""

from openral_census.kernel.checks import itself, peers, world

CHECKS = {
    check.name: check
    for module in (itself, world, peers)
    for check in (module.LINKS, module.PAYLOADS)
}
