// Has a process say its last words before a signal kills it, and leaves all else about that signal
// as it was. For any thread.
#pragma once

namespace tfeventd::client {

// Does nothing unless the daemon would die with the job, and no launcher stays. It also gives the
// calling thread a stack on which a handler can run when the thread's own has overflowed.
void catch_fatal_signals();

// For a signal that the job has set back to its default. Returns whether signals are caught at all.
bool catch_fatal_signals_again();

}  // namespace tfeventd::client
