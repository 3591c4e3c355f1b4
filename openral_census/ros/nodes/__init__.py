"""The rclpy nodes, one a process, and what they share."""
