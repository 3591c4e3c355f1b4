"""Watching a deployment, live or recorded. No rclpy: messages are read by their fields."""
