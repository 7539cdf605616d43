#include "triode/photonics/files/safetensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "triode/platform/formats/json_tree.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode::photonics {
namespace {

constexpr ByteSize max_json_header = mebibytes(1);
constexpr std::size_t length_size = sizeof(std::uint64_t);

template <class T>
T little_endian(Bytes bytes) {
  T value{};
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

double from_half(Bytes bytes) {
  const unsigned bits = little_endian<std::uint16_t>(bytes);
  const int exponent = static_cast<int>((bits >> 10U) & 0x1FU);
  const unsigned fraction = bits & 0x3FFU;
  if (exponent == 0x1F) return fraction == 0 ? HUGE_VAL : std::nan("");
  const double magnitude =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 0x400U, exponent - 25);
  return (bits >> 15U) != 0 ? -magnitude : magnitude;
}

double from_bfloat(Bytes bytes) {
  return std::bit_cast<float>(std::uint32_t{little_endian<std::uint16_t>(bytes)} << 16U);
}

double from_single(Bytes bytes) { return little_endian<float>(bytes); }

struct RealType {
  std::string_view name;
  std::size_t size;
  double (*decode)(Bytes);
};

constexpr auto real_types = std::to_array<RealType>({{"F16", 2, from_half},
                                                     {"BF16", 2, from_bfloat},
                                                     {"F32", 4, from_single},
                                                     {"F64", 8, little_endian<double>}});

Bytes header_of(Bytes file, const std::string& name) {
  const auto refuse = [&](std::string_view why) {
    return InputError{fmt::format("{}: {}", name, why)};
  };
  if (file.size() <= length_size || file[length_size] != '{') {
    const bool is_zip_or_pickle = file.size() >= 2 && ((file[0] == 'P' && file[1] == 'K') ||
                                                       (file[0] == 0x80 && file[1] < 6));
    throw refuse(is_zip_or_pickle
                     ? "this looks like the work of torch.save(); export the model as safetensors"
                     : "this is no safetensors file, which has a JSON header from its ninth byte");
  }
  const auto length = little_endian<std::uint64_t>(file);
  if (length > file.size() - length_size) {
    throw refuse(fmt::format("the file is damaged: it ends within its header of {} bytes", length));
  }
  if (length > max_json_header.bytes) throw refuse("a header holds at most 1 MiB");
  return file.subspan(length_size, length);
}

std::vector<std::size_t> sizes_in(const Settings& entry, std::string_view key) {
  return entry.parsed_list(key, [](std::string_view text) {
    return parse_number<std::size_t>(text, {0, std::numeric_limits<std::int64_t>::max()});
  });
}

StoredTensor read_tensor(const std::string& name, const Settings& entry, Bytes data) {
  entry.require({"dtype", "shape", "data_offsets"});
  const std::vector<std::size_t> ends = sizes_in(entry, "data_offsets");
  if (ends.size() != 2 || ends[0] > ends[1]) entry.fail("data_offsets", "give a start and an end");
  if (ends[1] > data.size()) {
    entry.fail("data_offsets", fmt::format("the file is cut short: this ends at {}, and there "
                                           "are {} bytes of data",
                                           ends[1], data.size()));
  }
  StoredTensor tensor{.name = name,
                      .type = entry.text("dtype").value_or(""),
                      .shape = sizes_in(entry, "shape"),
                      .bytes = data.subspan(ends[0], ends[1] - ends[0])};
  const auto* type = std::ranges::find(real_types, tensor.type, &RealType::name);
  if (type == real_types.end()) return tensor;

  auto needed = static_cast<double>(type->size);  // a double cannot wrap around
  for (const std::size_t side : tensor.shape) needed *= static_cast<double>(side);
  if (needed != static_cast<double>(tensor.bytes.size())) {
    entry.fail("shape", fmt::format("the file is damaged: this needs {:.0f} bytes, and has {}",
                                    needed, tensor.bytes.size()));
  }
  tensor.value_size = type->size;
  tensor.decode = type->decode;
  return tensor;
}

// The format allows no gaps or overlaps between tensors, so this check catches a corrupt offset.
void require_tiling(std::vector<StoredTensor>& tensors, Bytes data, const std::string& name) {
  std::ranges::sort(tensors, {}, [](const StoredTensor& tensor) {
    return std::pair{tensor.bytes.data(), tensor.bytes.size()};
  });
  for (const StoredTensor& tensor : tensors) {
    if (tensor.bytes.data() != data.data()) {
      throw InputError{
          fmt::format("{}: the file is damaged: '{}' does not begin where the data before it ends",
                      name, tensor.name)};
    }
    data = data.subspan(tensor.bytes.size());
  }
  if (data.empty()) return;
  throw InputError{fmt::format("{}: the file is damaged: its last {} bytes are in no tensor", name,
                               data.size())};
}

}  // namespace

std::vector<StoredTensor> tensors_in(Bytes file, const std::string& name) {
  const Bytes header = header_of(file, name);
  const Bytes data = file.subspan(length_size + header.size());
  SettingNode entries = parse_json({header.begin(), header.end()}, name);

  std::vector<StoredTensor> tensors;
  for (SettingNode& entry : entries.children) {
    const std::string key = entry.key;
    if (key == "__metadata__") continue;
    if (entry.kind != SettingNode::Kind::table) {
      throw InputError{fmt::format("{}: the file is damaged: '{}' is no tensor", name, key)};
    }
    // Each entry gets a table of its own, because looking each up among all would take quadratic
    // time.
    SettingNode holder;
    holder.children.push_back(std::move(entry));
    tensors.push_back(read_tensor(key, Settings::of(std::move(holder)).table(key), data));
  }
  require_tiling(tensors, data, name);
  return tensors;
}

}  // namespace triode::photonics
