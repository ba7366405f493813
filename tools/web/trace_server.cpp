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
constexpr int kUiPort = 9001;
constexpr std::size_t kPiece = std::size_t{1} << 20;
constexpr std::size_t kLongestName = 100;

std::string secret_folder() {
  std::random_device random;
  return fmt::format("/{:08x}{:08x}{:08x}{:08x}/", random(), random(), random(), random());
}

// The UI shows the end of the address as it is.
std::string file_name_for(const std::string& title) {
  std::string name = title.substr(0, kLongestName);
  std::ranges::replace_if(
      name, [](unsigned char byte) { return std::isalnum(byte) == 0 && byte != '-' && byte != '.'; }, '_');
  return name + ".pftrace";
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

  [[nodiscard]] std::string address() const {
    if (port_ != kUiPort) return own_origin(kLoopback) + folder_;
    return offer_.ui.page + "#!/?url=" + own_origin(kLoopback) + trace_path_ + offer_.ui_arguments;
  }

  void await_delivery() const {
    const auto start = std::chrono::steady_clock::now();
    for (; !delivered_; std::this_thread::sleep_for(20ms)) {
      if (offer_.timeout == 0ns || sending_ > 0 || std::chrono::steady_clock::now() - start < offer_.timeout) continue;
      if (delivered_) return;
      throw std::runtime_error(fmt::format("no browser took the trace within {} (--timeout sets that)",
                                           show_duration(offer_.timeout.count())));
    }
  }

 private:
  void bind() {
    port_ = offer_.port.value_or(kUiPort);
    if (port_ != 0 && server_.bind_to_port(kLoopback, port_)) return;
    if (offer_.port.value_or(0) != 0) throw std::runtime_error(fmt::format("--port: {} is taken or reserved", port_));
    port_ = server_.bind_to_any_port(kLoopback);
    if (port_ < 0) throw std::runtime_error("cannot listen on 127.0.0.1");
  }

  [[nodiscard]] std::string own_origin(std::string_view host) const { return fmt::format("http://{}:{}", host, port_); }
  [[nodiscard]] bool is_own(const std::string& origin) const {
    return origin == own_origin(kLoopback) || origin == own_origin("localhost");
  }

  // Returns the status.
  int answer(const httplib::Request& request, httplib::Response& response) {
    // Guards against DNS rebinding: a site that resolves its own name to 127.0.0.1 could otherwise read the trace.
    if (!is_own("http://" + request.get_header_value("Host"))) return 403;
    const std::string origin = request.get_header_value("Origin");
    if (origin == offer_.ui.origin) response.set_header("Access-Control-Allow-Origin", origin);
    if (request.path != trace_path_ && request.path != folder_) return 404;
    if (request.has_header("Origin") && origin != offer_.ui.origin && !is_own(origin)) {
      tell(fmt::format("refused {}, since the UI is at {} (--ui sets that)", label(origin), offer_.ui.origin));
      return 403;
    }
    if (is_from_another_user(request.remote_port, port_)) {
      tell("refused another user of this machine; run `tacho view` as the browser's user");
      return 403;
    }
    if (request.method == "OPTIONS") {
      response.set_header("Access-Control-Allow-Private-Network", "true");
      return 204;
    }
    if (request.method != "GET" && request.method != "HEAD") return 405;
    if (!request.ranges.empty()) return 416;  // a partial answer would count as a delivery
    request.path == folder_ ? send_page(response) : send_trace(response);
    return 200;
  }

  void send_page(httplib::Response& response) const {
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
