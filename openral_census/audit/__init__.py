"""The audit, which finds what else can spoil a start state, and the pouring of clutter to audit."""
