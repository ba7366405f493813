#include "tools/web/trace_server.hpp"

#include <stdexcept>

#ifndef TACHO_HAS_HTTPLIB

void tacho::serve_once(const Offer& /*offer*/, const std::function<void(const std::string&)>& /*announce*/) {
  throw std::runtime_error("this build lacks cpp-httplib; use `tacho export --format perfetto`, and open that file");
}

#else

#include <httplib.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <random>
#include <thread>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/json_writer.hpp"
#include "tools/output/output.hpp"
#include "tools/web/assets.hpp"
#include "tools/web/desktop.hpp"
#include "tools/web/page.hpp"

namespace tacho {
namespace {

using namespace std::chrono_literals;

constexpr const char* kLoopback = "127.0.0.1";
constexpr int kDefaultPort = 9001;  // fixed, so that it can be forwarded before the command runs
constexpr std::chrono::nanoseconds kReminderDelay = 10s;
constexpr std::size_t kPiece = std::size_t{1} << 20;
constexpr std::size_t kLongestName = 100;

std::string secret_folder() {
  std::random_device random;
  return fmt::format("/{:08x}{:08x}{:08x}{:08x}/", random(), random(), random(), random());
}

// The page saves the trace under this name, which also ends its address.
std::string file_name_for(const std::string& title) {
  std::string name = title.substr(0, kLongestName);
  std::ranges::replace_if(
      name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-' && byte != '.'; }, '_');
  return name + ".pftrace";
}

// Any port will do, since a forwarded one may have another number at the browser's end.
bool is_loopback_host(std::string_view host) {
  if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  return host == kLoopback || host == "localhost" || host == "[::1]";
}

class TraceServer {
 public:
  explicit TraceServer(const Offer& offer) : offer_(offer), trace_path_(folder_ + file_name_for(offer.title)) {
    server_.set_socket_options(prepare_listener);
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(1);  // browsers open spare connections, which delay the end
    server_.set_write_timeout(30s);
    server_.set_default_headers(
        {{"Cache-Control", "no-store"}, {"Referrer-Policy", "no-referrer"}, {"X-Content-Type-Options", "nosniff"}});
    server_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      response.status = answer(request, response);
      return httplib::Server::HandlerResponse::Handled;
    });
    bind();
    listener_ = std::thread([this] { server_.listen_after_bind(); });
    while (!server_.is_running()) std::this_thread::sleep_for(1ms);  // until then, stop() would do nothing
  }

  ~TraceServer() {
    server_.stop();
    listener_.join();
  }

  [[nodiscard]] std::string address() const { return fmt::format("http://{}:{}{}", kLoopback, port_, folder_); }

  void await_delivery() const {
    const auto start = std::chrono::steady_clock::now();
    const auto delay = offer_.timeout == 0ns ? kReminderDelay : std::min(kReminderDelay, offer_.timeout / 2);
    // There are two waits, for the page's request and then for the trace's. Each gets one reminder.
    bool page_sent = false;
    std::chrono::nanoseconds remind_at = delay;
    for (; !delivered_; std::this_thread::sleep_for(20ms)) {
      if (sending_ > 0 || delivered_) continue;
      const auto waited = std::chrono::steady_clock::now() - start;
      if (page_sent != page_sent_) {
        page_sent = true;
        remind_at = waited + delay;
      }
      const bool timed_out = offer_.timeout != 0ns && waited >= offer_.timeout;
      if (waited >= remind_at || (timed_out && remind_at != std::chrono::nanoseconds::max())) {
        remind(page_sent);
        remind_at = std::chrono::nanoseconds::max();
      }
      if (timed_out) {
        throw std::runtime_error(fmt::format("no browser took the trace within {} (--timeout sets that)",
                                             show_duration(offer_.timeout.count())));
      }
    }
  }

 private:
  void remind(bool page_sent) const {
    if (page_sent) {
      tell(fmt::format("the Perfetto UI at {} has not loaded; see the page in the browser for what to do",
                       offer_.ui.origin));
      return;
    }
    tell("no browser has opened the address yet; paste it into one");
    tell(fmt::format("if the browser is on another machine, first run there: ssh -L {0}:{1}:{0} THIS_MACHINE", port_,
                     kLoopback));
  }

  void bind() {
    port_ = offer_.port.value_or(kDefaultPort);
    if (port_ != 0 && server_.bind_to_port(kLoopback, port_)) return;
    if (offer_.port.value_or(0) != 0) throw std::runtime_error(fmt::format("--port: {} is taken or reserved", port_));
    port_ = server_.bind_to_any_port(kLoopback);
    if (port_ < 0) throw std::runtime_error("cannot listen on 127.0.0.1");
  }

  // Returns the status.
  int answer(const httplib::Request& request, httplib::Response& response) {
    if (request.path != trace_path_ && request.path != folder_) return 404;
    // Guards against DNS rebinding: a site that resolves its own name to 127.0.0.1 could otherwise read the trace.
    const std::string host = request.get_header_value("Host");
    if (!is_loopback_host(host)) {
      tell(fmt::format("refused a request for {}; the address must name {} or localhost", label(host), kLoopback));
      return 403;
    }
    const std::string origin = request.get_header_value("Origin");
    if (request.has_header("Origin") && origin != "http://" + host) {
      tell(fmt::format("refused {}; only Tacho's own page may fetch the trace", label(origin)));
      return 403;
    }
    if (is_from_another_user(request.remote_port, port_)) {
      tell("refused another user of this machine; run `tacho view` as the browser's user");
      return 403;
    }
    if (request.method != "GET" && request.method != "HEAD") return 405;
    if (!request.ranges.empty()) return 416;  // a partial answer would count as a delivery
    request.path == folder_ ? send_page(response) : send_trace(response);
    return 200;
  }

  void send_page(httplib::Response& response) {
    if (!page_sent_.exchange(true)) tell("the browser is loading the Perfetto UI from " + offer_.ui.origin);
    TextBuffer data;
    JsonWriter json(data);
    json.object([&] {
      json.member("title", label(offer_.title));
      json.member("trace", trace_path_);
      json.member("origin", offer_.ui.origin);
      json.member("ui", offer_.ui.page + "#!/?" + offer_.ui_arguments);
    });
    response.set_content(fill_page(kHandoverPage, {{"script", kHandoverScript}}, data.text()), "text/html");
  }

  void send_trace(httplib::Response& response) {
    const auto send_piece = [this](std::size_t offset, std::size_t /*rest*/, httplib::DataSink& sink) {
      const std::string_view piece = offer_.trace.substr(offset, kPiece);
      return sink.write(piece.data(), piece.size());
    };
    ++sending_;
    response.set_content_provider(offer_.trace.size(), "application/octet-stream", send_piece, [this](bool whole) {
      if (whole) delivered_ = true;
      --sending_;
    });
  }

  const Offer& offer_;
  const std::string folder_ = secret_folder();
  const std::string trace_path_;
  int port_ = 0;
  std::atomic<bool> page_sent_ = false;  // publishes nothing else
  std::atomic<int> sending_ = 0;         // answers that hold the trace and are under way
  std::atomic<bool> delivered_ = false;  // one of them was sent whole; set before it leaves `sending_`
  httplib::Server server_;
  std::thread listener_;
};

}  // namespace

void serve_once(const Offer& offer, const std::function<void(const std::string&)>& announce) {
  TraceServer server(offer);
  announce(server.address());
  server.await_delivery();
}

}  // namespace tacho

#endif
