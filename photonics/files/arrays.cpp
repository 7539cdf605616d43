#include "triode/photonics/files/arrays.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <string>

#include "triode/platform/formats/settings.hpp"

namespace triode::photonics {
namespace {

template <class T>
double decoded(Bytes bytes, bool is_big_endian) {
  std::array<std::uint8_t, sizeof(T)> raw{};
  std::memcpy(raw.data(), bytes.data(), sizeof(T));
  if (is_big_endian) std::ranges::reverse(raw);
  return static_cast<double>(std::bit_cast<T>(raw));
}

struct ElementType {
  std::string_view numpy_code;
  std::optional<std::uint8_t> idx_code;
  std::size_t size;
  double (*decode)(Bytes, bool is_big_endian);
};

template <class T>
constexpr ElementType element(std::string_view numpy_code,
                              std::optional<std::uint8_t> idx_code = {}) {
  return {numpy_code, idx_code, sizeof(T), decoded<T>};
}

constexpr std::array element_types{
    element<std::uint8_t>("u1", 0x08), element<std::int8_t>("i1", 0x09),
    element<std::int16_t>("i2", 0x0B), element<std::int32_t>("i4", 0x0C),
    element<float>("f4", 0x0D),        element<double>("f8", 0x0E),
    element<std::uint16_t>("u2"),      element<std::uint32_t>("u4"),
    element<std::int64_t>("i8"),       element<std::uint64_t>("u8")};

struct ArrayLayout {
  const ElementType* type;
  bool is_big_endian;
  std::vector<std::size_t> shape;
};

class ArrayReader {
 public:
  explicit ArrayReader(InputStream& stream) : stream_{stream}, layout_{read_layout()} {
    double count = 1;  // a double, so that the product cannot wrap around
    for (const std::size_t side : layout_.shape) count *= static_cast<double>(side);
    const bool is_in_range = count >= 1 && count <= max_array_values;
    if (layout_.shape.empty() || !is_in_range) {
      fail(fmt::format(
          "an array has 1 to {} values along one axis or more, and this has the shape {}",
          max_array_values, shape()));
    }
    count_ = static_cast<std::size_t>(count);
  }

  [[nodiscard]] std::size_t row_size() const { return count_ / layout_.shape.front(); }
  [[nodiscard]] std::string shape() const {
    return fmt::format("({})", fmt::join(layout_.shape, ", "));
  }

  // Reads in pieces, so that a header which overstates the size cannot cause a huge allocation.
  template <class Whole>
  std::vector<Whole> values(std::string_view advice) {
    constexpr std::size_t piece = 1U << 16U;
    constexpr double max = std::numeric_limits<Whole>::max();
    const std::size_t size = layout_.type->size;
    std::vector<Whole> all;
    while (all.size() < count_) {
      const auto bytes = take(std::min(piece, count_ - all.size()) * size, "its values");
      for (std::size_t at = 0; at < bytes.size(); at += size) {
        const double value = layout_.type->decode(Bytes{bytes}.subspan(at), layout_.is_big_endian);
        const bool is_in_range = value >= 0 && value <= max;  // false for NaN
        if (!is_in_range || value != static_cast<Whole>(value)) {
          fail(fmt::format("item {} holds {:g}, which is no whole number from 0 to {}; {}",
                           all.size() / row_size(), value, max, advice));
        }
        all.push_back(static_cast<Whole>(value));
      }
    }
    std::array<std::uint8_t, 1> spare{};
    if (stream_.read(spare) > 0) fail("the file goes on after an array of the shape " + shape());
    if (stream_.ended_early()) fail("the file is cut short, in the end of its gzip data");
    return all;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError{fmt::format("{}: {}", stream_.name(), problem)};
  }

 private:
  std::vector<std::uint8_t> take(std::size_t size, std::string_view part) {
    std::vector<std::uint8_t> bytes(size);
    if (size > 0 && stream_.read(bytes) < size)
      fail(fmt::format("the file is cut short, in {}", part));
    return bytes;
  }

  ArrayLayout read_layout() {
    const auto start = take(4, "its header");
    if (std::ranges::equal(start, std::to_array<std::uint8_t>({0x93, 'N', 'U', 'M'})))
      return read_npy();
    if (start[0] == 'P' && start[1] == 'K')
      fail("this is a zip archive, such as .npz; give one .npy");
    const auto* type =
        std::ranges::find(element_types, std::optional{start[2]}, &ElementType::idx_code);
    if (start[0] != 0 || start[1] != 0 || type == element_types.end()) {
      fail("this is neither IDX nor .npy");
    }
    ArrayLayout layout{.type = type, .is_big_endian = true};
    while (layout.shape.size() < start[3]) {
      layout.shape.push_back(Field<std::uint32_t>{0}.get(take(4, "its header")));
    }
    return layout;
  }

  ArrayLayout read_npy() {
    const std::string header = read_npy_header();
    const std::string_view code = between(header, "'descr':'", '\'');
    const auto* type = std::ranges::find(element_types, code.substr(code.empty() ? 0 : 1),
                                         &ElementType::numpy_code);
    if (type == element_types.end() || code.find_first_of("<>|") != 0) {
      fail(fmt::format("the dtype '{}' is not read; save it with astype('uint8')",
                       code.substr(0, 16)));
    }
    ArrayLayout layout{.type = type, .is_big_endian = code.front() == '>'};
    for (std::string_view sides = between(header, "'shape':(", ')'); !sides.empty();) {
      const std::string_view side = sides.substr(0, sides.find(','));
      sides.remove_prefix(std::min(side.size() + 1, sides.size()));
      try {
        layout.shape.push_back(parse_number<std::size_t>(side, {0, max_array_values}));
      } catch (const InputError& error) {
        fail(fmt::format("in its shape: {}", error.what()));
      }
    }
    if (header.find("'fortran_order':False") == std::string::npos && layout.shape.size() > 1) {
      fail("the array is not in C's order; save it with numpy.ascontiguousarray()");
    }
    return layout;
  }

  // Returns the header, a Python dict literal, with its spaces removed.
  std::string read_npy_header() {
    constexpr std::size_t longest = 65'535;
    const auto version = take(4, "its header");
    if (version[0] != 'P' || version[1] != 'Y' || version[2] < 1 || version[2] > 3) {
      fail("this is not version 1, 2 or 3 of .npy");
    }
    auto length_bytes = take(version[2] == 1 ? 2 : 4, "its header");
    length_bytes.resize(4);
    const auto length = static_cast<std::size_t>(decoded<std::uint32_t>(length_bytes, false));
    if (length > longest) fail(fmt::format("a header holds at most {} bytes", longest));
    const auto bytes = take(length, "its header");
    std::string text{bytes.begin(), bytes.end()};
    std::erase(text, ' ');
    std::ranges::replace(text, '"', '\'');
    return text;
  }

  [[nodiscard]] std::string_view between(std::string_view text, std::string_view start,
                                         char end) const {
    const std::size_t at = text.find(start);
    const std::size_t stop = at == std::string_view::npos ? at : text.find(end, at + start.size());
    if (stop == std::string_view::npos) {
      fail(fmt::format("its header lacks {}...{}; give a plain array of numbers", start, end));
    }
    return text.substr(0, stop).substr(at + start.size());
  }

  InputStream& stream_;
  ArrayLayout layout_;
  std::size_t count_ = 0;
};

}  // namespace

ImageSet ImageSet::read(InputStream& stream) {
  ArrayReader reader{stream};
  return {
      .size = reader.row_size(),
      .pixels = reader.values<std::uint8_t>("give raw pixels, neither scaled nor standardised")};
}

std::vector<std::uint16_t> read_labels(InputStream& stream) {
  ArrayReader reader{stream};
  if (reader.row_size() != 1) {
    reader.fail("labels are one number for each image, and this has the shape " + reader.shape());
  }
  return reader.values<std::uint16_t>("give each image's class");
}

}  // namespace triode::photonics
