#include "triode/platform/formats/trace_events.hpp"

#include <fmt/format.h>

#include <istream>
#include <nlohmann/json.hpp>

namespace triode {
namespace {

using Value = nlohmann::json;

constexpr int max_trace_depth = 32;
constexpr std::size_t max_event_bytes = std::size_t{16} << 20U;

class TraceBuffer final : public std::streambuf {
 public:
  explicit TraceBuffer(InputStream& input) : input_{input} {}
  void note_end_of_event() { bytes_in_event_ = 0; }

 protected:
  int_type underflow() override {
    const std::size_t size = input_.read(bytes_of(std::span{buffer_}));
    bytes_in_event_ += size;
    if (bytes_in_event_ > max_event_bytes)
      throw InputError{fmt::format("{}: an event takes at most 16 MiB", input_.name())};
    setg(buffer_.data(), buffer_.data(),
         std::to_address(buffer_.begin() + static_cast<std::ptrdiff_t>(size)));
    return size > 0 ? traits_type::to_int_type(buffer_.front()) : traits_type::eof();
  }

 private:
  InputStream& input_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 16U);
  std::size_t bytes_in_event_ = 0;
};

const Value& member_of(const Value& object, std::string_view key) {
  static const Value absent;
  const auto found = object.find(key);
  return found != object.end() ? *found : absent;
}

std::string_view text_in(const Value& value) {
  return value.is_string() ? value.get_ref<const std::string&>() : std::string_view{};
}

void hand_over(const Value& event, const std::function<void(const CompleteEvent&)>& on_event) {
  const Value& start = member_of(event, "ts");
  const Value& duration = member_of(event, "dur");
  if (!start.is_number() || !duration.is_number()) return;
  on_event({text_in(member_of(event, "name")), text_in(member_of(event, "cat")),
            start.get<double>(), duration.get<double>(), [&event](std::string_view key) {
              const Value& value = member_of(member_of(event, "args"), key);
              return value.is_string() || value.is_null() ? std::string{text_in(value)}
                                                          : value.dump();
            }});
}

}  // namespace

TraceHeader read_trace_events(InputStream& input, std::string_view header,
                              const std::function<void(const CompleteEvent&)>& on_event) {
  TraceBuffer buffer{input};
  std::istream stream{&buffer};
  std::string section;
  int depth_of_events = 2;
  // What this returns false for is dropped, so the document never grows.
  const auto keeps = [&](int depth, Value::parse_event_t event, Value& value) {
    if (depth > max_trace_depth)
      throw InputError{fmt::format("{}: it is nested over {} deep", input.name(), max_trace_depth)};
    // The format's other form is a bare list, which a PyTorch that lacks Kineto writes.
    if (depth == 0 && event == Value::parse_event_t::array_start) {
      section = "traceEvents";
      depth_of_events = 1;
    }
    if (depth == 1 && event == Value::parse_event_t::key) {
      section = value.get<std::string>();
      return section == "traceEvents" || section == header;
    }
    if (section == header) return true;
    if (section != "traceEvents") buffer.note_end_of_event();
    if (depth != depth_of_events || event != Value::parse_event_t::object_end)
      return depth == 0 || section == "traceEvents";
    hand_over(value, on_event);
    buffer.note_end_of_event();
    return false;
  };
  Value document;
  try {
    document = Value::parse(stream, keeps);
  } catch (const Value::exception& error) {
    const std::string_view cause = error.what();
    throw InputError{fmt::format("{} is not JSON, or was cut short:{:.200}", input.name(),
                                 cause.substr(cause.find(']') + 1))};
  }
  if (!document.is_array() && !member_of(document, "traceEvents").is_array())
    throw InputError{fmt::format("{} has no `traceEvents`, so it is no trace", input.name())};
  TraceHeader counts;
  for (const auto& member : member_of(document, header).items()) {
    if (member.value().is_number_unsigned())
      counts[member.key()] = member.value().get<std::uint64_t>();
  }
  return counts;
}

}  // namespace triode
