"""Stand-ins for ROS's recorders and for Stray Scanner, which write what those write."""

from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import glimt

START = 1_700_000_000
COLOR, DEPTH = "/camera/color/image_raw", "/camera/depth/image_rect_raw"
KINDS = ["bag", "bag-lz4", "bag-bz2", "db3", "db3-message", "db3-file", "mcap", "mcap-storage"]


class Recorder:
    """Collects messages for `rosbags` to write. `kind` is the storage, then any compression."""

    def __init__(self, kind="bag"):
        typesys = pytest.importorskip("rosbags.typesys")
        self.storage, _, self.compression = kind.partition("-")
        self.is_ros1 = self.storage == "bag"
        stores = typesys.Stores
        self.types = typesys.get_typestore(stores.ROS1_NOETIC if self.is_ros1 else stores.LATEST)
        for name, fields in {
            "tf/msg/tfMessage": "geometry_msgs/TransformStamped[] transforms",
            "realsense2_camera_msgs/msg/Extrinsics": "float64[9] rotation\nfloat64[3] translation",
        }.items():
            self.types.register(typesys.get_types_from_msg(fields, name))
        self.messages = []

    def make(self, name, *fields, **named):
        return self.types.types[name.replace("/", "/msg/")](*fields, **named)

    def header(self, time, frame):
        stamp = self.make("builtin_interfaces/Time", *divmod(round(time * 1e6) * 1000, 10**9))
        return self.make("std_msgs/Header", *[0] * self.is_ros1, stamp, frame)

    def add(self, topic, message, logged=START, extra=b""):
        encode = self.types.serialize_ros1 if self.is_ros1 else self.types.serialize_cdr
        data = bytes(encode(message, message.__msgtype__)) + extra
        self.messages.append((round(logged * 1e9), topic, message.__msgtype__, data))

    def image(self, topic, time, pixels, encoding, *, frame="eye", padding=0, size=None, **more):
        rows = np.pad(pixels.reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
        layout = *(size or pixels.shape[:2]), encoding, pixels.dtype.byteorder == ">", rows.shape[1]
        message = self.make("sensor_msgs/Image", self.header(time, frame), *layout, rows.ravel())
        self.add(topic, message, **{"logged": time + 0.05} | more)

    def compressed(self, topic, time, data, format, *, frame="eye"):
        fields = self.header(time, frame), format, np.frombuffer(data, np.uint8)
        self.add(topic, self.make("sensor_msgs/CompressedImage", *fields), time + 0.05)

    def info(self, topic, camera, size, *, frame="eye", rectified=None, binning=0, roi=(0,) * 4):
        lens = "equidistant" if camera.model == "fisheye" else "plumb_bob"
        projection = np.column_stack([(rectified or camera).matrix, np.zeros(3)])
        arrays = camera.distortion or np.zeros(5), camera.matrix, np.eye(3), projection
        fields = self.header(START, frame), *size, lens, *map(np.ravel, arrays), binning, binning
        region = self.make("sensor_msgs/RegionOfInterest", *roi, False)
        self.add(topic, self.make("sensor_msgs/CameraInfo", *fields, region))

    def transform(self, matrix):
        shift = self.make("geometry_msgs/Vector3", *matrix[:3, 3])
        turn = Rotation.from_matrix(matrix[:3, :3]).as_quat()
        return self.make(
            "geometry_msgs/Transform", shift, self.make("geometry_msgs/Quaternion", *turn)
        )

    def tf(self, topic, *links):
        """Each link is a parent, a child and T_parent_child."""
        stamped = [
            self.make("geometry_msgs/TransformStamped", self.header(START, a), b, self.transform(t))
            for a, b, t in links
        ]
        self.add(
            topic, self.make("tf/tfMessage" if self.is_ros1 else "tf2_msgs/TFMessage", stamped)
        )

    def write(self, path):
        """A file for ROS 1, and a folder for ROS 2."""
        from rosbags import rosbag1, rosbag2

        if self.is_ros1:
            writer = rosbag1.Writer(path := Path(f"{path}.bag"))
            writer.chunk_threshold = 20_000
            if self.compression:
                writer.set_compression(writer.CompressionFormat[self.compression.upper()])
        else:
            plugin = rosbag2.StoragePlugin["MCAP" if self.storage == "mcap" else "SQLITE3"]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            if self.compression:
                mode = rosbag2.CompressionMode[self.compression.upper()]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for logged, topic, kind, data in sorted(self.messages, key=lambda row: row[0]):
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.types)
                writer.write(connections[topic], logged, data)
        return Path(path)


def write_stray(folder, camera, colors, depths, T_world_camera, *, first_time=-1, columns=15):  # noqa: N803
    """The app's versions differ in their `columns`, and in the time of the video's first frame."""
    av = pytest.importorskip("av")
    for name in ("depth", "confidence"):
        (folder / name).mkdir(parents=True)
    with av.open(str(folder / "rgb.mp4"), "w") as container:
        stream = container.add_stream("libx264", 60, {"crf": "8", "g": "4", "sc_threshold": "0"})
        context = stream.codec_context
        context.height, context.width = colors[0].shape[:2]
        context.pix_fmt, context.colorspace, context.color_range = "yuv420p", 1, 2
        stream.set_display_rotation(-90)
        for number, color in enumerate(colors):
            frame = av.VideoFrame.from_ndarray(color, "rgb24")
            frame = frame.reformat(format="yuv420p", dst_colorspace="ITU709", dst_color_range=2)
            frame.pts, frame.time_base = first_time + number, Fraction(1, 60)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    header = "timestamp frame x y z qx qy qz qw fx fy cx cy distortion_center_x distortion_center_y"
    rows = [header.split()]
    for number, (depth, pose) in enumerate(zip(depths, T_world_camera, strict=True)):
        glimt.write_image(folder / f"depth/{number:06}.png", depth)
        confidence = np.full(depth.shape, 2, np.uint8)
        confidence[0, :2] = 0, 1
        glimt.write_image(folder / f"confidence/{number:06}.png", confidence)
        place = *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat()
        pinhole = camera.fx, camera.fy, camera.cx, camera.cy
        rows.append([5021.25 + number / 60, f"{number:06}", *place, *pinhole, "", ""])
    kept = slice(2, 9) if columns == 7 else slice(columns)
    (folder / "odometry.csv").write_text("".join(", ".join(map(str, r[kept])) + "\n" for r in rows))
    (folder / "camera_matrix.csv").write_text(
        "\n".join(", ".join(map(str, row)) for row in camera.matrix)
    )
    return folder
