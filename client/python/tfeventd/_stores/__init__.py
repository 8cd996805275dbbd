"""Takes event files to an object store. The daemon stays off the network.

    job > daemon > spool > uploader > store

`run` and `link` are the job's side. `server` is the uploader that a job starts, and `command` is
tfeventd-upload. Both keep a `mirror`, which has `events` and `side_files` bring each object of a
`store` up to date.
"""
