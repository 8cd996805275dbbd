#include "store/fault_disk.h"

#include <algorithm>
#include <cerrno>
#include <utility>

namespace tfeventd::test {
namespace {

using store::FileStatus;
using store::Folder;

void fail_unless_zero(int error) {
  if (error != 0) throw std::system_error(error, std::generic_category());
}

}  // namespace

class FaultDisk::OpenFile : public store::File {
 public:
  OpenFile(FaultDisk& disk, std::string path, std::shared_ptr<Node> node)
      : disk_(disk), path_(std::move(path)), node_(std::move(node)) {}

  size_t write(uint64_t offset, std::string_view bytes) override {
    Call call{Op::kWrite, path_, bytes.size()};
    fail_unless_zero(disk_.ask_hook(call));
    const Lock lock(disk_.mutex_);
    node_->bytes.resize(std::max(node_->bytes.size(), offset + call.bytes));
    node_->dirty_from = std::min(node_->dirty_from, offset);
    return bytes.copy(node_->bytes.data() + offset, call.bytes);
  }

  size_t read(uint64_t offset, std::span<char> into) override {
    const Lock lock = disk_.enter({Op::kRead, path_});
    return node_->bytes.copy(into.data(), into.size(), std::min(offset, node_->bytes.size()));
  }

  void sync() override { write_back(Op::kSync); }
  void check_writes() override { write_back(Op::kCheckWrites); }
  void lock() override {}

  void truncate(uint64_t size) override {
    const Lock lock = disk_.enter({Op::kTruncate, path_});
    node_->bytes.resize(size);
    node_->dirty_from = std::min(node_->dirty_from, size);
  }

  FileStatus status() override {
    const Lock lock = disk_.enter({Op::kFileStatus, path_});
    return {node_->inode, node_->bytes.size()};
  }

 private:
  void write_back(Op op) {
    Call call{op, path_};
    const int error = disk_.ask_hook(call);
    const Lock lock(disk_.mutex_);
    if (error == 0 && op == Op::kCheckWrites) return;
    const size_t from = std::exchange(node_->dirty_from, std::string::npos);
    fail_unless_zero(error);
    if (from == std::string::npos) return;
    node_->durable.resize(from);
    node_->durable.append(node_->bytes, from);
  }

  FaultDisk& disk_;
  const std::string path_;
  const std::shared_ptr<Node> node_;
};

void FaultDisk::set_hook(Hook hook) {
  const Lock lock(mutex_);
  hook_ = hook ? std::make_shared<Hook>(std::move(hook)) : nullptr;
}

int FaultDisk::ask_hook(Call& call) {
  Lock lock(mutex_);
  const std::shared_ptr<Hook> hook = hook_;
  lock.unlock();
  return hook ? (*hook)(call) : 0;
}

FaultDisk::Lock FaultDisk::enter(Call call) {
  fail_unless_zero(ask_hook(call));
  return Lock(mutex_);
}

FaultDisk::Contents FaultDisk::contents() {
  const Lock lock(mutex_);
  Contents all;
  for (const auto& [path, node] : names_) all[path] = node->bytes;
  return all;
}

FaultDisk::Contents FaultDisk::after_power_cut(Cut cut) {
  const Lock lock(mutex_);
  Contents left;
  for (const auto& [path, node] : cut == Cut::kAllGone ? durable_names_ : names_) {
    std::string& bytes = left[path] = node->durable;
    if (cut == Cut::kZeroed) bytes.resize(node->bytes.size());
    if (cut == Cut::kHalfWritten && node->dirty_from != std::string::npos) {
      bytes.resize(node->dirty_from);
      bytes.append(node->bytes, node->dirty_from, (node->bytes.size() - node->dirty_from) / 2);
    }
  }
  return left;
}

Folder FaultDisk::resolve(const Folder& folder) {
  const Lock lock = enter({Op::kResolve, folder.path()});
  return folder;
}

std::vector<std::string> FaultDisk::list(const Folder& folder) {
  const Lock lock = enter({Op::kList, folder.path()});
  std::vector<std::string> found;
  for (const auto& [path, node] : names_) {
    if (path.parent_path() == folder.path()) found.push_back(path.filename());
  }
  return found;
}

std::unique_ptr<store::File> FaultDisk::open(const Folder& folder, const std::string& name,
                                             Mode mode) {
  const std::filesystem::path path = folder.path() / name;
  const Lock lock = enter({mode == Mode::kCreate ? Op::kCreate : Op::kOpen, path});
  if (mode == Mode::kCreate) {
    fail_unless_zero(names_.contains(path) ? EEXIST : 0);
    names_[path] = std::make_shared<Node>(Node{++last_inode_});
  }
  if (!names_.contains(path)) return nullptr;
  if (mode == Mode::kReplace) *names_[path] = Node{names_[path]->inode};
  return std::make_unique<OpenFile>(*this, path, names_[path]);
}

std::optional<FileStatus> FaultDisk::status(const Folder& folder, const std::string& name) {
  const Lock lock = enter({Op::kStatus, folder.path() / name});
  const auto found = names_.find(folder.path() / name);
  if (found == names_.end()) return std::nullopt;
  return FileStatus{found->second->inode, found->second->bytes.size()};
}

void FaultDisk::sync_folder(const Folder& folder) {
  const Lock lock = enter({Op::kSyncFolder, folder.path()});
  const auto inside = [place = (folder.path() / "name").parent_path()](const auto& entry) {
    return entry.first.parent_path() == place;
  };
  std::erase_if(durable_names_, inside);
  std::copy_if(names_.begin(), names_.end(), std::inserter(durable_names_, durable_names_.end()),
               inside);
}

void FaultDisk::rename(const Folder& folder, const std::string& from, const std::string& to) {
  const Lock lock = enter({Op::kRename, folder.path() / from});
  auto entry = names_.extract(folder.path() / from);
  fail_unless_zero(entry.empty() ? ENOENT : 0);
  names_[folder.path() / to] = entry.mapped();
}

void FaultDisk::remove(const Folder& folder, const std::string& name) {
  const Lock lock = enter({Op::kRemove, folder.path() / name});
  names_.erase(folder.path() / name);
}

}  // namespace tfeventd::test
