// Turns the names in requests into places on the disk, or throws Refused. It does not touch the
// disk: the store deals with symbolic links.
#pragma once

#include <string_view>

#include "server/peer.h"
#include "server/settings.h"
#include "store/run.h"
#include "store/side_file.h"
#include "tfeventd/protocol.pb.h"

namespace tfeventd::server {

store::RunSpec run_spec_for(const pb::Open& open, const Peer& peer, const Settings& settings);

store::SideFilePiece side_file_piece_for(pb::WriteSideFile request, const Settings& settings);

}  // namespace tfeventd::server
