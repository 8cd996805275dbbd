"""tfeventd-board: the installed TensorBoard, on the index of client/reading.

    event files > log > provider > TensorBoard's plugins > page
                      > curves   > routes, in their place

The `command` opens the `log`, and starts TensorBoard's `program`. The `provider` answers its
plugins, with `values` in the form that they expect and the status of `hparams`. `curves` has the
scalars, with the `means` of the groups that `seeds` finds. `routes` answers the requests for those
itself, and adds page.js to the page, which asks for `news`.
"""
