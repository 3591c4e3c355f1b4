from support.in_process import command, refusal  # noqa: F401
