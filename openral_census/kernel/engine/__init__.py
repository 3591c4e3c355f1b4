"""The kernel's arithmetic, compiled once for one pose (`posed`) and for many (`batch`)."""
