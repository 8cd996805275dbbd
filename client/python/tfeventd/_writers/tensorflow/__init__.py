"""Takes over eager `tf.summary`, for tfeventd-run. Imports no TensorFlow: the job does.

Every call ends in one of TensorFlow's generated ops, each with the handle of a writer. `ops`
replaces those, so TensorFlow's own code still decides what is recorded and under which tag, and a
tracker that patches them later wraps ours. `scalar` is the short cut of the most common call.
`internals` has the private names that both need.
"""
