"""The rclpy nodes, and what they share."""
