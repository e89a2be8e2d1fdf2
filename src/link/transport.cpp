// gRPC's callback API is not used, since its threads sleep for 100 ms after each idle second, and would delay
// one in ten of the messages of a quiet pool. The generic API needs no generated code, and so none of the
// full protobuf library, which must not meet the lite one in one program.
#include "link/transport.h"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "text/strings.h"

namespace roost::link {
namespace {

using namespace std::chrono_literals;

Loop* the_loop = nullptr;

using Completion = std::function<void(bool)>;

void* tag(Completion completion) { return new Completion{std::move(completion)}; }

void pass_completions(grpc::CompletionQueue& queue) {
  std::thread{[&queue] {
    void* next = nullptr;
    for (bool is_ok = false; queue.Next(&next, &is_ok);)
      the_loop->post(
          [next, is_ok] { (*std::unique_ptr<Completion>{static_cast<Completion*>(next)})(is_ok); });
  }}.detach();
}

grpc::CompletionQueue& lines_queue() {
  static auto* const queue = [] {
    auto* made = new grpc::CompletionQueue;
    pass_completions(*made);
    return made;
  }();
  return *queue;
}

constexpr const char* path_of(Method method) {
  return method == Method::pipe ? "/roost.Link/Pipe" : "/roost.Link/Enrol";
}

constexpr int millis(Duration time) { return static_cast<int>(time.count()); }

template <typename Set>
void set_common_options(std::chrono::seconds pulse, const Set& set) {
  set(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, largest_message);
  set(GRPC_ARG_KEEPALIVE_TIME_MS, millis(pulse));
  set(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, millis(2 * pulse));
  set(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  set(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  set(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  set(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A small compressed message could swell beyond any limit.
  set(GRPC_COMPRESSION_CHANNEL_ENABLED_ALGORITHMS_BITSET, 1 << GRPC_COMPRESS_NONE);
  set(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
}

/// What the two sides have in common.
template <typename Call>
class GrpcStream : public Stream, public std::enable_shared_from_this<GrpcStream<Call>> {
 public:
  void read(OnMessage callback) override {
    message_ = {};
    call().Read(
        &buffer_, tag([this, self = this->shared_from_this(), callback = std::move(callback)](bool is_ok) {
          if (!is_ok || !buffer_.DumpToSingleSlice(&message_).ok()) return on_end(callback);
          buffer_.Clear();
          callback(std::string_view{reinterpret_cast<const char*>(message_.begin()), message_.size()});
        }));
  }

  void write(std::string_view message, std::function<void(bool)> callback) override {
    const grpc::Slice slice{message.data(), message.size()};
    call().Write(grpc::ByteBuffer{&slice, 1},
                 tag([self = this->shared_from_this(), callback = std::move(callback)](bool is_ok) {
                   callback(is_ok);
                 }));
  }

 private:
  virtual Call& call() = 0;
  virtual void on_end(const OnMessage& callback) { callback(std::nullopt); }

  grpc::ByteBuffer buffer_;
  grpc::Slice message_;
};

class NodeStream final : public GrpcStream<grpc::GenericClientAsyncReaderWriter> {
 public:
  NodeStream(grpc::GenericStub& stub, Method method) {
    // The call then starts with the first write, and StartCall completes nothing.
    context_.set_initial_metadata_corked(true);
    call_ = stub.PrepareCall(&context_, path_of(method), &lines_queue());
    call_->StartCall(nullptr);
  }

  void cancel() override { context_.TryCancel(); }

  /// gRPC tells these apart only in words.
  Failure failure() const override {
    const auto says = [&](const char* words) {
      return status_.error_message().find(words) != std::string::npos;
    };
    if (status_.error_code() == grpc::UNIMPLEMENTED) return Failure::not_roost;
    if (says("DNS resolution failed")) return Failure::no_such_host;
    if (says("Connection refused")) return Failure::refused;
    return says("Ssl handshake failed") || says("peer certificate") ? Failure::not_trusted : Failure::other;
  }

 private:
  grpc::GenericClientAsyncReaderWriter& call() override { return *call_; }

  void on_end(const OnMessage& callback) override {
    call_->Finish(&status_, tag([self = shared_from_this(), callback](bool) { callback(std::nullopt); }));
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  grpc::Status status_;
};

struct ControllerStream final : GrpcStream<grpc::GenericServerAsyncReaderWriter> {
  void cancel() override { context.TryCancel(); }
  grpc::GenericServerAsyncReaderWriter& call() override { return reader_writer; }

  grpc::GenericServerContext context;
  grpc::GenericServerAsyncReaderWriter reader_writer{&context};
};

/// From `ipv4:10.0.0.1:5` or `ipv6:%5Bfe80::1%252%5D:5`.
Endpoint endpoint_of(const std::string& peer) {
  const std::size_t start = peer.find(':') + 1;
  const std::size_t colon = peer.rfind(':');
  std::string_view host = std::string_view{peer}.substr(start, colon - start);
  if (constexpr std::string_view bracket = "%5B"; host.starts_with(bracket))
    host.remove_prefix(bracket.size());
  return {std::string{host.substr(0, host.find('%'))},
          text::to_number<std::uint16_t>(peer.substr(colon + 1)).value_or(0)};
}

struct Server {
  void await_stream() {
    const auto stream = std::make_shared<ControllerStream>();
    service.RequestCall(&stream->context, &stream->reader_writer, queue.get(), queue.get(),
                        tag([this, stream](bool is_ok) {
                          await_stream();
                          if (is_ok) announce(stream);
                        }));
  }

  void announce(const std::shared_ptr<ControllerStream>& stream) const {
    const grpc::GenericServerContext& context = stream->context;
    const Method method = context.method() == path_of(Method::pipe) ? Method::pipe : Method::enrol;
    if (context.method() != path_of(method))
      return stream->reader_writer.Finish({grpc::UNIMPLEMENTED, ""}, tag([stream](bool) {}));
    const auto shown = context.auth_context()->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME);
    on_arrival({stream, method, endpoint_of(context.peer()),
                shown.empty() ? std::string{} : std::string{shown.front().begin(), shown.front().end()}});
  }

  std::function<void(Arrival)> on_arrival;
  grpc::AsyncGenericService service;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::unique_ptr<grpc::Server> server;
};

}  // namespace

void start_transport(Loop& loop) {
  the_loop = &loop;
  // Names are looked up as by any other program, and nothing polls but our own threads.
  ::setenv("GRPC_DNS_RESOLVER", "native", 1);
  ::setenv("GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS", "0", 1);
  // Anybody could fill the log with failed handshakes.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  // Debian builds Abseil with this check, which walks the stack at each lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  grpc_init();
}

struct Line::State {
  std::shared_ptr<grpc::Channel> channel;
  grpc::GenericStub stub{channel};
  std::vector<std::weak_ptr<Stream>> streams;
};

Line::Line(const Endpoint& controller, const Credentials& credentials, std::chrono::seconds pulse) {
  grpc::ChannelArguments options;
  set_common_options(pulse, [&](const char* name, int value) { options.SetInt(name, value); });
  options.SetSslTargetNameOverride(controller_name);
  options.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  options.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  options.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // In spite of its name, this is the time that an attempt may take. TCP gives up an address that is silent
  // sooner, at the keepalive's timeout.
  options.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, millis(30s));
  // An unused connection holds buffers at both ends.
  options.SetInt(GRPC_ARG_CLIENT_IDLE_TIMEOUT_MS, millis(5s));

  const auto tls =
      grpc::SslCredentials({credentials.pool.pem(), credentials.key.pem(), credentials.own.pem()});
  const std::string target = "dns:///" + text::replace_all(to_text(controller), "%", "%25");
  state_ = std::make_unique<State>(State{grpc::CreateCustomChannel(target, tls, options)});
}

Line::~Line() = default;

std::shared_ptr<Stream> Line::open(Method method) {
  auto stream = std::make_shared<NodeStream>(state_->stub, method);
  std::erase_if(state_->streams, std::mem_fn(&std::weak_ptr<Stream>::expired));
  state_->streams.push_back(stream);
  return stream;
}

std::ptrdiff_t Line::live_streams() const {
  return std::ranges::count(state_->streams, false, &std::weak_ptr<Stream>::expired);
}

bool Line::has_failed() const { return state_->channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE; }

std::function<void(os::File)> start_server(const Credentials& credentials,
                                           std::function<void(Arrival)> on_arrival) {
  // A node that joins has no certificate of the pool's, and one that was long away has an expired one. So TLS
  // only proves the key, and the signature is checked for each stream.
  grpc::SslServerCredentialsOptions tls{GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY};
  tls.pem_key_cert_pairs.push_back({credentials.key.pem(), credentials.own.pem() + credentials.pool.pem()});

  auto* server = new Server{std::move(on_arrival)};
  grpc::ServerBuilder builder;
  set_common_options(20s, [&](const char* name, int value) { builder.AddChannelArgument(name, value); });
  builder.SetMaxReceiveMessageSize(largest_message);
  // gRPC narrows its windows as this fills, and ends streams if it is full all the same.
  builder.SetResourceQuota(grpc::ResourceQuota{}.Resize(std::size_t{512} << 20));
  builder.RegisterAsyncGenericService(&server->service);
  server->queue = builder.AddCompletionQueue();
  server->acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
      grpc::SslServerCredentials(tls));
  server->server = builder.BuildAndStart();
  if (!server->server) throw std::runtime_error{"gRPC did not start; GRPC_VERBOSITY=info makes it say why"};

  pass_completions(*server->queue);
  server->await_stream();
  return [server](os::File connection) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters given{.fd = connection.release()};
    server->acceptor->HandleNewConnection(&given);
  };
}

}  // namespace roost::link
