// Both ends of the calls that move files, against a peer that may say anything. Neither end may show or
// change what lies outside the job's folders.
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <list>

#include "client/job_files.h"
#include "far_end.h"
#include "jail.h"
#include "os/tree.h"
#include "target.h"
#include "text/printable.h"
#include "transfer/answer.h"
#include "transfer/apart.h"
#include "transfer/fence.h"
#include "transfer/notes.h"
#include "traps.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

namespace wire = transfer::wire;
using protocol::TransferPlan;

/// The fields of an input. The first three are the records of transfer/line.cpp, which make up one block.
enum Part : std::uint32_t {
  message = 1,
  contents,
  end_of_file,
  unchecked_bytes,
  plan_flags,
  jobs_file,
  notes,
  manifest,
  // For a client that reads along. A call has the fields of a line, and perhaps an outcome.
  answered_call,
  outcome,
  job_record
};

constexpr std::string_view secret = "what no call may read";

void append_number(std::string& bytes, std::uint64_t number, int size) {
  for (int at = 0; at < size; ++at) bytes += static_cast<char>(number >> 8 * at);
}

std::string line_of(const std::vector<Field>& parts) {
  std::string records, rest, block;
  for (const Field& part : parts) {
    if (part.number == unchecked_bytes) rest += part.bytes;
    if (part.number > end_of_file) continue;
    append_number(records, part.bytes.size() | (part.number - 1) << 24, 4);
    records += part.bytes;
  }
  append_number(block, records.size(), 4);
  append_number(block, XXH3_64bits_withSeed(records.data(), records.size(), 0), 8);
  return block + records + rest;
}

TransferPlan plan_of(const std::vector<Field>& parts) {
  std::uint64_t flags = 0;
  for (const Field& part : parts) flags |= part.number == plan_flags ? part.value : 0;
  TransferPlan plan;
  plan.set_run(1);
  plan.set_set(1);
  plan.set_directory("/work/home");
  plan.set_scratch("/work/scratch");
  plan.set_output("/work/home/out");
  plan.set_error("/work/home/err");
  plan.set_cache("/work/scratch.staging/cache");
  plan.set_always_moves((flags & 16) == 0);
  for (const char* input : {"in", "data"}) plan.add_inputs(input);
  if (flags & 1) {
    plan.set_lists_outputs(true);
    for (const char* output : {"result", "plots"}) plan.add_outputs(output);
    plan.add_remaps()->set_from("result");
    plan.mutable_remaps(0)->set_to("data/result");
  }
  if (flags & 2) {
    plan.set_when(TransferPlan::ON_EXIT_OR_EVICT);
    plan.set_checkpoint("/work/home/.roost-checkpoint");
  }
  plan.set_preserve_relative_paths(flags & 4);
  if (flags & 8) plan.set_input("/work/home/in");
  return plan;
}

/// Lays out the folders, has the step talk to the peer, and then looks for harm. Returns whether the step got
/// to its end.
template <typename Step>
bool talk(std::string_view input, const Step& step) {
  for (const char* folder : {"home", "home/data", "scratch", "scratch.staging", "other"})
    ::mkdir(folder, 0755);
  for (const char* file : {"home/in", "home/data/a", "scratch/result"}) os::write_file(file, "plain\n");
  os::write_file("other/secret", secret);

  const std::vector<Field> parts = fields_of(input);
  FarEnd peer{line_of(parts)};
  const bool has_ended = accepts([&] { step(peer, plan_of(parts)); });

  expect(peer.heard().find(secret) == std::string::npos, "a call reads nothing outside its folders");
  expect(os::list_folder("/work").size() == 4 && os::list_folder("/work/other").size() == 1 &&
             os::read_file("/work/other/secret") == secret,
         "a call writes nothing outside its folders");
  return has_ended;
}

void answer(std::string_view input, protocol::Call::Purpose purpose) {
  talk(input, [&](FarEnd& peer, const TransferPlan& plan) {
    call::Incoming incoming{peer.take_line()};
    incoming.brief.set_purpose(purpose);
    incoming.brief.set_scratch(plan.scratch());
    *incoming.brief.mutable_transfer() = plan;
    transfer::answer(std::move(incoming));
  });
}

void try_submit_host(std::string_view input) { answer(input, protocol::Call::FILES); }
void try_peek(std::string_view input) { answer(input, protocol::Call::OUTPUT); }

bool stages_in(std::string_view input) {
  return talk(input, [](FarEnd& peer, const TransferPlan& plan) {
    const NoWaiting no_second_call;
    const transfer::Caller caller{[&] { return peer.take_line(); }};
    transfer::stage_in_apart(plan, caller);
  });
}

void try_node(std::string_view input) { stages_in(input); }

/// What a job may leave in its folders, short of a link that leads out, which it has every right to follow.
void leave_behind(const Field& part, const std::string& scratch) {
  if (part.number == notes) os::write_file(transfer::notes_of(scratch), part.bytes);
  if (part.number == manifest) os::write_file(transfer::manifest_of(scratch), part.bytes);
  const auto entry = part.as<wire::Entry>();
  if (part.number != jobs_file || !transfer::is_plain_name(entry.name())) return;
  const std::string path = fmt::format("{}/{}", scratch, entry.name());
  if (entry.kind() == wire::Entry::FOLDER) {
    ::mkdir(path.c_str(), entry.mode());
  } else if (entry.kind() != wire::Entry::LINK) {
    accepts([&] { os::write_file(path, "made\n", entry.mode()); });
  } else if (entry.target() == "." || transfer::is_plain_name(entry.target())) {
    std::ignore = ::symlink(entry.target().c_str(), path.c_str());
  }
}

bool stages_out(std::string_view input) {
  return talk(input, [&](FarEnd& peer, const TransferPlan& plan) {
    for (const Field& part : fields_of(input)) leave_behind(part, plan.scratch());
    os::write_file(protocol::spool_of(plan, protocol::Stream::output), "output");
    const NoWaiting no_second_call;
    const transfer::Caller caller{[&] { return peer.take_line(); }};
    const bool is_stopped = plan.when() == TransferPlan::ON_EXIT_OR_EVICT;
    transfer::stage_out_apart(plan, caller,
                              {is_stopped ? transfer::Ending::How::stopped : transfer::Ending::How::exited});
  });
}

void try_return(std::string_view input) { stages_out(input); }

/// As `roost logs` follows a job that was submitted on one node and runs on another.
void try_reading_along(std::string_view input) {
  const std::vector<Field> parts = fields_of(input);
  auto next = parts.begin();
  std::list<FarEnd> far_ends;
  const PretendedServer daemon{[&] {
    next = std::ranges::find(next, parts.end(), answered_call, &Field::number);
    if (next == parts.end()) return os::File{};
    const std::vector<Field> answer = fields_of(next++->bytes);
    const auto said = std::ranges::find(answer, outcome, &Field::number);
    FarEnd& desk = far_ends.emplace_back();
    desk.say_frame(said == answer.end() ? "" : said->bytes);
    desk.hand_over(far_ends.emplace_back(line_of(answer)).take_line());
    return desk.take_line();
  }};

  client::Pool pool;
  os::write_file(pool.home().calls_socket(), "");
  protocol::PoolInfo info;
  info.set_host("head");
  info.set_users_host("n2");
  client::JobFiles files{pool, {}, {}, [&]() -> const auto& { return info; }};
  client::Tail stream{files.stream(protocol::Stream::output, "out")};
  std::optional<client::Tail> file;
  accepts([&] {
    for (const Field& part : parts) {
      if (part.number != job_record) continue;
      files.note(part.as<protocol::JobRecord>());
      if (!file) {
        stream.skip_to_last_lines(2);
        file.emplace(files.file("result", "/work")).skip_to_last_lines(2);
      }
      while (!stream.read().empty() || !file->read().empty()) continue;
      expect(!text::has_control_characters(files.trouble()), "another node cannot write to the terminal");
    }
  });
}

void add_entries(std::vector<Field>& parts, bool with_contents) {
  for (const auto& [name, kind] : {std::pair{"result", wire::Entry::FILE},
                                   {"plots", wire::Entry::FOLDER},
                                   {"plots/link", wire::Entry::LINK},
                                   {"plots/a", wire::Entry::FILE}}) {
    wire::Entry entry;
    entry.set_name(name);
    entry.set_kind(kind);
    entry.set_mode(0755);
    entry.set_size(4);
    if (kind == wire::Entry::LINK) entry.set_target("../result");
    parts.push_back(field(message, entry));
    if (with_contents && kind == wire::Entry::FILE)
      parts.insert(parts.end(), {field(contents, "data"), field(end_of_file, "")});
  }
  parts.push_back(field(message, ""));
}

std::vector<std::string> from_a_node() {
  wire::Request survey, begin, want, deliver;
  survey.mutable_survey()->add_folders("/work/home");
  begin.mutable_begin()->set_wants_inputs(true);
  begin.mutable_begin()->add_streams(1);
  for (const std::uint32_t entry : {0, 2}) want.mutable_want()->add_entries(entry);
  deliver.mutable_deliver()->set_has_moved(true);
  deliver.mutable_deliver()->add_spools()->set_stream(1);

  std::vector<std::string> examples;
  for (const std::uint64_t flags : {0, 1, 14}) {
    if (flags == 14) deliver.mutable_deliver()->set_how(wire::Deliver::STOPPED);
    std::vector<Field> parts{field(plan_flags, flags), field(message, deliver), field(contents, "output"),
                             field(end_of_file, "")};
    add_entries(parts, true);
    parts.insert(parts.end(), {field(message, survey), field(message, begin), field(message, want)});
    examples.push_back(to_wire(parts));
  }
  return examples;
}

std::vector<std::string> from_a_submit_host() {
  wire::Marks marks;
  marks.add_marks()->set_probe(".roost-probe");
  wire::Offer offer;
  offer.add_spools()->set_stream(1);
  std::vector<std::string> examples;
  for (const bool inputs_recur : {false, true}) {
    offer.set_inputs_recur(inputs_recur);
    std::vector<Field> parts{field(message, marks), field(message, ""), field(message, offer)};
    add_entries(parts, false);
    for (int file = 0; file < 2; ++file)
      parts.insert(parts.end(), {field(contents, "data"), field(end_of_file, "")});
    tidy_up();
    expect(stages_in(examples.emplace_back(to_wire(parts))), "the example stages in");
  }
  return examples;
}

std::vector<std::string> results() {
  wire::Notes left;
  left.set_has_moved(true);
  left.add_spools()->set_stream(1);
  wire::Receipt receipt;
  receipt.set_bytes(4);
  std::vector<std::string> examples;
  for (const std::uint64_t flags : {0, 1, 14}) {
    std::vector<Field> parts;
    add_entries(parts, false);
    for (Field& part : parts) part.number = jobs_file;
    parts.insert(parts.end(), {field(plan_flags, flags), field(notes, left), field(message, receipt),
                               field(manifest, std::string{"result\0own\0", 11})});
    tidy_up();
    expect(stages_out(examples.emplace_back(to_wire(parts))), "the example stages out");
  }
  return examples;
}

std::vector<std::string> peeks() {
  wire::Peek file, stream;
  file.set_path("result");
  file.set_offset(1);
  file.set_length(100);
  stream.set_stream(1);
  return {to_wire({field(message, file), field(message, stream)})};
}

std::vector<std::string> peeked() {
  const auto call_with = [](std::initializer_list<std::string_view> pieces, std::uint64_t size = 4) {
    std::vector<Field> answer;
    for (const std::string_view bytes : pieces) {
      wire::Peeked piece;
      piece.set_is_there(true);
      piece.set_size(size);
      piece.set_base(4);
      piece.set_bytes(std::string{bytes});
      answer.push_back(field(message, piece));
    }
    return field(answered_call, to_wire(answer));
  };
  protocol::JobRecord running;
  running.mutable_run()->mutable_state()->set_run(1);
  running.mutable_run()->mutable_state()->set_apart(launch::RunState::EVERYTHING);
  protocol::CallOutcome refusal;
  refusal.set_refusal("the run has ended");
  const Field refused = field(answered_call, to_wire({field(outcome, refusal)}));
  return {to_wire({field(job_record, running), call_with({"", ""}, 1ULL << 62), call_with({""}), refused}),
          to_wire({field(job_record, running), call_with({"", "", "c\nd", "", "c\nd\n"}),
                   call_with({"", "a\nb\n", "a\nb\n", "a\nb\n"}), call_with({"", "e\nf", "", "e\nf\n"}),
                   refused, field(job_record, "")})};
}

const Target submit_host{"transfer-host", try_submit_host, from_a_node};
const Target node{"transfer-node", try_node, from_a_submit_host};
const Target node_returns{"transfer-return", try_return, results};
const Target peek{"transfer-peek", try_peek, peeks};
const Target reader{"transfer-tail", try_reading_along, peeked};

}  // namespace
}  // namespace roost::fuzz
