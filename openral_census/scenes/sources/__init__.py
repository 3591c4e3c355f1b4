"""Where states come from: files, indexes, the built-in kitchens and RoboCasa."""
