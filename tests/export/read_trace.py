"""Reads a trace with Perfetto's own definitions, and prints its slices and counters as JSON.

As in Perfetto, events are put in order of time, and an end closes its track's latest slice.
"""

import json
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as protos

Json = dict[str, Any]


def track_path(tracks: dict[int, Any], uuid: int) -> list[str]:
    track = tracks[uuid]
    if track.HasField("process"):
        return []
    if track.HasField("thread"):
        return [track.thread.thread_name]
    return [*track_path(tracks, track.parent_uuid), track.name]


def read(data: bytes) -> Json:
    trace = protos.Trace.FromString(data)
    size = trace.ByteSize()
    trace.DiscardUnknownFields()
    assert trace.ByteSize() == size, "there are fields that Perfetto does not define"
    assert trace.packet[0].sequence_flags == protos.TracePacket.SEQ_INCREMENTAL_STATE_CLEARED

    tracks: dict[int, Any] = {}
    texts: dict[str, dict[int, str]] = defaultdict(dict)
    events = []
    for packet in trace.packet:
        assert packet.trusted_packet_sequence_id != 0
        for field, entries in packet.interned_data.ListFields():
            for entry in entries:
                text = entry.name if hasattr(entry, "name") else entry.str.decode()
                texts[field.name][entry.iid] = text
        if packet.HasField("track_descriptor"):
            tracks[packet.track_descriptor.uuid] = packet.track_descriptor
        if packet.HasField("track_event"):
            event = packet.track_event
            seen: Json = {"track": track_path(tracks, event.track_uuid), "start": packet.timestamp}
            if event.type == event.TYPE_SLICE_BEGIN:
                assert packet.sequence_flags == packet.SEQ_NEEDS_INCREMENTAL_STATE
                seen["name"] = texts["event_names"][event.name_iid]
                (seen["category"],) = (texts["event_categories"][i] for i in event.category_iids)
                for detail in event.debug_annotations:
                    seen[texts["debug_annotation_names"][detail.name_iid]] = (
                        detail.int_value
                        if detail.HasField("int_value")
                        else texts["debug_annotation_string_values"][detail.string_value_iid]
                    )
            events.append((event, seen))

    slices, counters = [], []
    open_slices: dict[int, list[Json]] = defaultdict(list)
    for event, seen in sorted(events, key=lambda pair: pair[1]["start"]):
        stack = open_slices[event.track_uuid]
        if event.type == event.TYPE_SLICE_BEGIN:
            seen["inside"] = [outer["name"] for outer in stack]
            stack.append(seen)
            slices.append(seen)
        elif event.type == event.TYPE_SLICE_END:
            begun = stack.pop()
            begun["duration"] = seen["start"] - begun["start"]
        else:
            counter = tracks[event.track_uuid].counter
            assert event.type == event.TYPE_COUNTER and counter.unit == counter.UNIT_SIZE_BYTES
            counters.append({**seen, "value": event.counter_value})
    assert not any(open_slices.values()), "a slice never ends"

    processes = [track.process for track in tracks.values() if track.HasField("process")]
    threads = [track.thread for track in tracks.values() if track.HasField("thread")]
    ids = [process.pid for process in processes] + [thread.tid for thread in threads]
    assert len(set(ids)) == len(ids) and 0 not in ids
    assert {thread.pid for thread in threads} <= {process.pid for process in processes}
    labels = [list(process.process_labels) for process in processes]
    return {"labels": labels, "slices": slices, "counters": counters}


if __name__ == "__main__":
    json.dump(read(Path(sys.argv[1]).read_bytes()), sys.stdout)
