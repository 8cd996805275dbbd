"""Our copy of TensorBoard's schema against the descriptors in the installed TensorBoard."""

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from tensorboard.compat.proto.event_pb2 import Event

from harness.build import ROOT, run

# The one file that describes nothing of TensorBoard's.
PROTOCOL = "protocol.proto"


@pytest.fixture(scope="module")
def our_files(tmp_path_factory):
    sources = sorted((ROOT / "proto").rglob("*.proto"))
    output = tmp_path_factory.mktemp("proto") / "descriptors"
    run("protoc", "-I", ROOT / "proto", "--include_imports", f"-o{output}", *sources)
    pool = descriptor_pool.DescriptorPool()
    files = descriptor_pb2.FileDescriptorSet.FromString(output.read_bytes()).file
    for file in files:
        pool.Add(file)
    return [pool.FindFileByName(file.name) for file in files if not file.name.endswith(PROTOCOL)]


def described(field):
    inner = field.message_type or field.enum_type
    oneof = field.containing_oneof
    return field.name, field.type, field.is_repeated, inner and inner.name, oneof and oneof.name


def messages_under(message, found):
    """By name, all that an instance of `message` can hold."""
    name = message.full_name.removeprefix(message.file.package)
    if found.setdefault(name, message) is message:
        for field in message.fields:
            if field.message_type and field.message_type not in found.values():
                messages_under(field.message_type, found)
    return found


@pytest.fixture(scope="module")
def pairs(our_files):
    ours = {}
    for file in our_files:
        for message in file.message_types_by_name.values():
            messages_under(message, ours)
    theirs = messages_under(Event.DESCRIPTOR, {})
    assert sorted(ours) == sorted(theirs)
    return [(ours[name], theirs[name]) for name in ours]


def test_every_field_is_tensorboards(pairs):
    for ours, theirs in pairs:
        assert {field.number: described(field) for field in ours.fields} == {
            field.number: described(field) for field in theirs.fields
        }


def test_every_enum_value_is_tensorboards(pairs):
    def values(field):
        return {(value.name, value.number) for value in field.enum_type.values}

    enums = [(f, theirs) for ours, theirs in pairs for f in ours.fields if f.enum_type]
    assert enums
    for field, theirs in enums:
        assert values(field) <= values(theirs.fields_by_number[field.number])


def test_no_name_clashes_with_tensorboards_in_one_program(our_files):
    for file in our_files:
        assert file.package.startswith("tfeventd")
        assert file.name.startswith("tfeventd/")


def test_tensorboard_has_no_use_for_the_field_that_holds_labels(pairs):
    (metadata,) = (theirs for _, theirs in pairs if theirs.name == "SummaryMetadata")
    assert 1000 not in metadata.fields_by_number
