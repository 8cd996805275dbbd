// Turns the names in requests into places on the disk, or throws Refused. It does not touch the
// disk: the store deals with symbolic links.
#pragma once

#include "store/run.h"
#include "writer/peer.h"
#include "writer/request.h"

namespace tfeventd::writer {

store::RunSpec run_spec_for(const pb::Open& open, const Peer& peer, const Settings& rules);

// `request` is a WriteSideFile.
store::SideFilePiece side_file_piece_for(const Bytes& request, const Settings& rules);

}  // namespace tfeventd::writer
