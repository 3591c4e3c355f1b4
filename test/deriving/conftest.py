from support.in_process import command, refusal

__all__ = ["command", "refusal"]
