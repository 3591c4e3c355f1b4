"""Poses, shapes, samples, rays and gaps. Arrays only: no MuJoCo, no ROS."""
