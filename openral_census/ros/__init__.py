"""The ROS 2 graph. Only `nodes` imports rclpy."""
