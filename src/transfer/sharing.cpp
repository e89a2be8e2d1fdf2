#include "transfer/sharing.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include <fmt/core.h>

#include "protocol/staging.h"
#include "transfer/calling.h"
#include "transfer/copy.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

/// A memo takes the place of another with the same number, so they need no cleaning.
constexpr std::uint64_t most_memos = 4096;

/// It is opened, which makes NFS look past its cache.
std::optional<struct stat> fresh_status(const std::string& folder) {
  const os::File opened{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  struct stat status{};
  const int result = opened ? ::fstat(opened.fd(), &status) : ::stat(folder.c_str(), &status);
  return result == 0 && S_ISDIR(status.st_mode) ? std::optional{status} : std::nullopt;
}

bool finds_probe(const std::string& folder, const std::string& name) {
  if (!name.starts_with(own_prefix) || name.find('/') != std::string::npos) return false;
  struct stat status{};
  return ::lstat(join_path(folder, name).c_str(), &status) == 0;
}

/// Others may be changing the folder, so we look at it both before and after the submit host does.
bool bears(const wire::Mark& mark, const std::string& folder, const std::optional<struct stat>& before) {
  if (!mark.probe().empty()) return finds_probe(folder, mark.probe());
  const auto after = fresh_status(folder);
  return before && after && mark.inode() != 0 && mark.inode() == after->st_ino &&
         Stamp::of(*before).changed_ns <= mark.changed_ns() &&
         mark.changed_ns() <= Stamp::of(*after).changed_ns;
}

std::string read_if_there(const std::string& path) try {
  const os::File file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  return file ? os::read_all(file.fd()) : "";
} catch (const std::system_error&) {
  return {};
}

}  // namespace

std::vector<std::string> folders_in_question(const protocol::TransferPlan& plan) {
  std::vector<std::string> folders;
  if (!plan.always_moves() && !plan.stays_in_place()) folders.push_back(plan.directory());
  for (const protocol::Stream stream : protocol::all_streams) {
    std::string folder = parent_path(home_of(plan, stream));
    if (!folder.empty() && std::ranges::count(folders, folder) == 0) folders.push_back(std::move(folder));
  }
  return folders;
}

Probes::Probes(const protocol::TransferPlan& plan, const wire::Survey& survey) {
  std::vector<std::string> allowed = folders_in_question(plan);
  for (const std::string& folder : survey.folders()) {
    wire::Mark& mark = *marks_.add_marks();
    if (std::erase(allowed, folder) == 0) continue;
    const std::string name = unique_name(), path = join_path(folder, name);
    if (os::File{::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)}) {
      made_.push_back(path);
      mark.set_probe(name);
    } else if (const auto status = fresh_status(folder)) {
      mark.set_inode(status->st_ino);
      mark.set_changed_ns(Stamp::of(*status).changed_ns);
    }
  }
}

Probes::~Probes() {
  for (const std::string& path : made_) ::unlink(path.c_str());
}

Sharing::Sharing(const protocol::TransferPlan& plan) : plan_{plan} {
  for (const std::string& folder : folders_in_question(plan)) {
    struct stat status{};
    if (::stat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) continue;
    Question question{folder,
                      fmt::format("{}\n{}\n{} {}", plan.host(), folder, status.st_dev, status.st_ino)};
    const std::string found = read_if_there(memo_path(question));
    question.was_shared = found.starts_with(question.subject + "\nshared ");
    if (found == memo(question, question.was_shared)) {
      verdicts_[folder] = question.was_shared;
    } else {
      open_.push_back(std::move(question));
    }
  }
}

void Sharing::ask(Line& line) {
  wire::Request request = new_request();
  std::vector<std::optional<struct stat>> before;
  for (const Question& question : open_) {
    request.mutable_survey()->add_folders(question.folder);
    before.push_back(fresh_status(question.folder));
  }
  line.send(request);
  const auto marks = line.receive<wire::Marks>();
  if (marks.marks_size() != std::ssize(open_)) throw LineBroken{"the survey was misunderstood"};
  std::vector<bool> found;
  found.reserve(open_.size());
  for (const wire::Mark& mark : marks.marks())
    found.push_back(bears(mark, open_[found.size()].folder, before[found.size()]));

  // This takes the probes away before the job can see them, and shows that they were there while we looked.
  request.mutable_survey()->Clear();
  line.send(request);
  line.receive<wire::Marks>();
  for (std::size_t i = 0; i < open_.size(); ++i) remember(open_[i], verdicts_[open_[i].folder] = found[i]);
  open_.clear();
}

bool Sharing::settle_by_the_past() {
  if (!std::ranges::all_of(open_, &Question::was_shared)) return false;
  for (const Question& question : open_) verdicts_[question.folder] = true;
  open_.clear();
  return true;
}

bool Sharing::is_shared(const std::string& folder) const {
  const auto found = verdicts_.find(folder);
  return found != verdicts_.end() && found->second;
}

std::string Sharing::memo_path(const Question& question) const {
  const std::uint64_t number = XXH3_64bits(question.subject.data(), question.subject.size()) % most_memos;
  return fmt::format("{}/folders/{}", plan_.cache(), number);
}

std::string Sharing::memo(const Question& question, bool is_shared) const {
  return fmt::format("{}\n{} {} {}\n", question.subject, is_shared ? "shared" : "apart", plan_.set(),
                     plan_.submitted_at());
}

void Sharing::remember(const Question& question, bool is_shared) const try {
  const std::string path = memo_path(question);
  make_private_folders({plan_.cache(), parent_path(path)});
  os::write_file(path, memo(question, is_shared), 0600);
} catch (const std::system_error&) {
  return;  // The next run asks again.
}

}  // namespace roost::transfer
