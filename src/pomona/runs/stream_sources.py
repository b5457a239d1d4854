"""The videos of a run, and their frames with all that goes with each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pomona.core.frame import Frame
from pomona.core.pose import Pose
from pomona.errors import PomonaError, blaming, warn_passed_over
from pomona.io.addresses import is_bag
from pomona.io.bags import NO_DEPTH
from pomona.io.depth import DEPTH_ARRAYS, in_meters, read_depth
from pomona.io.inputs import Source, files_in, frames_in, input_root, name_files, recordings_in
from pomona.io.video import Video, open_video
from pomona.io.video.recorded import FolderVideo
from pomona.runs.options import DepthOptions, StreamOptions
from pomona.runs.photo_sources import with_depth


def video_sources(paths: Sequence[Path], stream: StreamOptions, depth: DepthOptions | None) -> list[Source]:
    """With a frame rate, each input is a folder of frames."""
    if stream.fps:
        for path in paths:
            frames_in(path)
    videos = list(dict.fromkeys(map(str, paths))) if stream.fps else recordings_in(paths)
    wholes = [(path.resolve() if path.name in ("", "..") else path) for path in paths]
    root = input_root([path.parent if stream.fps or is_bag(str(path)) else path for path in wholes])
    sources = name_files(videos, root)
    bags = [video for video in videos if is_bag(video)]
    if (stream.color_topic or stream.depth_topic or stream.pose_frame) and len(bags) < len(videos):
        raise PomonaError("--color-topic, --depth-topic and --pose-frame go with ROS recordings only")
    if bags and depth and depth.path:
        raise PomonaError(f"{bags[0]}: a ROS recording brings its own depth, so it takes no --depth")
    if not (depth and depth.path):
        _check_settled([source for source in sources if is_bag(source.path)], stream, depth)
        return sources
    if len(sources) > 1:
        raise PomonaError("--depth holds the frames of one video, so give one")
    return [sources[0]._replace(depth=depth.path)]


def _check_settled(bags: Sequence[Source], stream: StreamOptions, depth: DepthOptions | None) -> None:
    """What an option must settle is a wrong call. A damaged recording fails alone, when its turn comes."""
    for source in bags:
        from pomona.io.bags.topics import UnsettledError

        try:
            open_source(source, stream, depth).close()
        except PomonaError as error:
            if isinstance(error.__cause__, UnsettledError):
                raise


def open_source(source: Source, stream: StreamOptions, depth: DepthOptions | None) -> Video:
    path = Path(source.path)
    if stream.fps and depth and depth.path:
        frames = with_depth(frames_in(path), path, Path(depth.path))
        if depth.poses:
            depth.poses.check_names(frame.name for frame in frames)
        return FolderVideo(path, stream.fps, frames)
    if not is_bag(source.path):
        return open_video(path, fps=stream.fps)
    video = open_video(
        path,
        color_topic=stream.color_topic,
        depth_topic=stream.depth_topic if depth else NO_DEPTH,
        camera=depth.camera if depth else None,
        depth_scale=depth.depth_scale if depth else None,
        pose_frame=stream.pose_frame,
    )
    if depth and not video.camera and (depth.max_distance or depth.pose or stream.pose_frame):
        video.close()
        raise PomonaError(f"{path}: holds no depth, which a distance limit and a pose need")
    return video


def frames_with_depth(video: Video, depth: DepthOptions | None) -> Iterator[Frame]:
    """A photo in a folder takes the depth that is named like it. Other frames take it in the order of its names."""
    if not (depth and depth.path and depth.camera):
        yield from video
        return
    by_name = isinstance(video, FolderVideo) and _are_named_alike(video.sources)
    paths = [one.depth for one in video.sources] if isinstance(video, FolderVideo) and by_name else []
    paths = paths or files_in([Path(depth.path)], DEPTH_ARRAYS, "depth frames")
    for frame in video:
        if video.dropped_frames and not isinstance(video, FolderVideo):
            raise PomonaError("a frame is damaged, so the depth frames would fall out of step")
        if video.position >= len(paths):
            raise PomonaError(f"{depth.path} holds fewer depth frames than the video has frames")
        if not (path := paths[video.position]):
            yield frame
            continue
        with blaming(path):
            meters = depth.camera.meters(in_meters(read_depth(path), depth.depth_scale))
        yield frame._replace(depth=meters)
    if not (by_name or video.stopped):
        warn_passed_over(paths[video.position + 1 :], "depth frames past the video's end")


def _are_named_alike(frames: Sequence[Source]) -> bool:
    if is_any := any(frame.depth for frame in frames):
        warn_passed_over([frame.name for frame in frames if not frame.depth], "locating in frames without depth")
    return is_any


def pose_of(video: Video, frame: Frame, depth: DepthOptions | None) -> Pose | None:
    """A trajectory is on a ROS recording's own clock, unless it ends nearer to 0."""
    if not (depth and (poses := depth.poses)):
        return video.pose_at(frame.time_s)
    name = video.sources[video.position].name if isinstance(video, FolderVideo) else ""
    if name and poses.by_name:
        return poses.at(name)
    if not (poses.fixed or len(poses.trajectory)):
        raise PomonaError(f"{poses.source}: has poses by name, and a video's frames need them by time_s")
    is_stamped = len(poses.trajectory) and poses.trajectory[-1, 0] > video.start_s / 2
    return poses.at(name, frame.time_s + (video.start_s if is_stamped else 0))
