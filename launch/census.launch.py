"""Take the census through the ROS graph and exit, or with mode:=monitor watch a deployment."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from openral_census.ros.graph import LAUNCH_ARGUMENTS, graph_from_launch_arguments


def start_nodes(context):
    graph = graph_from_launch_arguments(context.launch_configurations)

    def end_graph_after(name):
        def on_exit(event, context):
            if context.is_shutdown:
                return None
            # An exception is the only way to give `ros2 launch` a non-zero exit code.
            graph.raise_unless_complete(name, event.returncode)
            return [Shutdown(reason="the graph has done its job")]

        return on_exit

    def typed(value):
        # Otherwise `layouts:=30` would arrive as an integer.
        return ParameterValue(
            value, value_type=list[str] if isinstance(value, list) else type(value)
        )

    return [
        Node(
            package="openral_census",
            executable=node.name,
            name=node.name,
            output="screen",
            parameters=[{name: typed(value) for name, value in node.parameters.items()}],
            on_exit=end_graph_after(node.name),
        )
        for node in graph.nodes
    ]


def generate_launch_description():
    arguments = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in LAUNCH_ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start_nodes)])
