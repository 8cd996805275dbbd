"""Buckets, up and down. The daemon and the readers stay off the network.

    job > daemon > spool > uploader > bucket > cache > readers

`run` and `line` are the job's side of a `spool`. Its `uploader`, in `rounds`, and the `command`
tfeventd-upload each keep a `mirror` of a folder. That puts `side_files`, and cuts `events` into
objects: by a `ledger` in a spool, and by what is `found` in the bucket elsewhere. `download` and
`ctl` read a URL through the `cache`. `choice` gives them all the `bucket` that a URL means.
"""
