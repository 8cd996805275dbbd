#include "cli/text_chart.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace tfeventd::cli {
namespace {

using Bucket = reading::Outline::Bucket;

// It holds any step exactly, and the distance between any two numbers.
using Real = long double;

struct Axis {
  // From 0 to `count` - 1.
  int place_of(Real value, size_t count) const {
    const Real part = high > low ? distance_to(std::max(value, low)) / distance_to(high) : 0.5L;
    return static_cast<int>(std::lround(part * static_cast<Real>(count - 1)));
  }

  Real value_at(Real part) const {
    return is_logarithmic ? low * std::pow(high / low, part) : std::lerp(low, high, part);
  }

  Real distance_to(Real value) const {
    return is_logarithmic ? std::log(value / low) : value - low;
  }

  Real low;
  Real high;
  bool is_logarithmic = false;
};

// A terminal's cells, as the dots of Braille's patterns.
class Canvas {
 public:
  static constexpr size_t kAcross = 2;
  static constexpr size_t kUp = 4;

  struct Dot {
    int x;
    int y;  // From the bottom.
  };

  struct Cell {
    unsigned dots = 0;
    const Pen* pen = nullptr;
    const Pen* latest = nullptr;
    size_t claims = 0;
  };

  Canvas(size_t columns, size_t rows) : cells_(rows, std::vector<Cell>(columns)) {}

  void line(Dot from, Dot to, const Pen& pen) {
    constexpr std::array<std::array<unsigned, kUp>, kAcross> kBits{
        {{0x40, 0x04, 0x02, 0x01}, {0x80, 0x20, 0x10, 0x08}}};
    const int length = std::max({std::abs(to.x - from.x), std::abs(to.y - from.y), 1});
    for (int done = 0; done <= length; ++done) {
      const auto between = [&](int start, int end) {
        return static_cast<size_t>(std::lround(start + 1.0 * (end - start) * done / length));
      };
      const size_t x = between(from.x, to.x);
      const size_t y = between(from.y, to.y);
      Cell& cell = cells_.at(cells_.size() - 1 - y / kUp).at(x / kAcross);
      cell.dots |= kBits[x % kAcross][y % kUp];
      if (std::exchange(cell.latest, &pen) == &pen) continue;
      // Curves that lie on each other take turns, so that none is hidden.
      if (pen.is_faint() || x / kAcross % ++cell.claims == 0) cell.pen = &pen;
    }
  }

  // From the top.
  const std::vector<Cell>& row(size_t index) const { return cells_[index]; }

 private:
  std::vector<std::vector<Cell>> cells_;
};

std::string braille(unsigned dots) {
  return {'\xe2', static_cast<char>(0xa0 | dots >> 6), static_cast<char>(0x80 | (dots & 0x3f))};
}

// One for each row from the top, and most of them empty. They have the digits that tell them apart.
Lines labels_of(const Axis& values, size_t rows) {
  Lines labels(rows);
  if (values.low == values.high) labels[(rows - 1) / 2] = rounded(static_cast<double>(values.low));
  if (values.low >= values.high) return labels;
  const size_t gaps = std::max<size_t>((rows - 1) / 3, 1);
  std::set<std::string> distinct;
  for (int digits = 4; distinct.size() <= gaps && digits <= 17; ++digits) {
    distinct.clear();
    for (size_t gap = 0; gap <= gaps; ++gap) {
      const size_t row = gap * (rows - 1) / gaps;
      const Real value = values.value_at(1 - static_cast<Real>(row) / (rows - 1));
      distinct.insert(labels[row] = rounded(static_cast<double>(value), digits));
    }
  }
  return labels;
}

// The multiples of 1, 2 or 5 times a power of ten, no more than `most` of them.
std::vector<int64_t> round_steps(const Axis& steps, size_t most) {
  Real stride = 1;
  for (size_t turn = 0; (steps.high - steps.low) / stride > most; ++turn) {
    stride *= turn % 3 == 1 ? 2.5L : 2;
  }
  std::vector<int64_t> found;
  for (size_t count = 0; count <= most; ++count) {
    const Real step = (std::ceil(steps.low / stride) + count) * stride;
    if (step <= steps.high) found.push_back(static_cast<int64_t>(step));
  }
  if (found.size() < 2) return {static_cast<int64_t>(steps.low), static_cast<int64_t>(steps.high)};
  return found;
}

// Puts ticks into `axis`, which has a cell for each column, and returns the line of their numbers.
std::string number_steps(const Axis& steps, Lines& axis, size_t margin) {
  const auto digits = [](Real step) { return std::to_string(static_cast<int64_t>(step)).size(); };
  const size_t room = std::max(digits(steps.low), digits(steps.high)) + 6;
  std::string numbers;
  for (const int64_t step : round_steps(steps, std::max<size_t>(axis.size() / room, 1))) {
    const size_t column = steps.place_of(step, axis.size() * Canvas::kAcross) / Canvas::kAcross;
    const std::string number = std::to_string(step);
    const size_t end = std::min(column + (number.size() + 2) / 2, axis.size()) + margin;
    if (end <= numbers.size() + number.size()) continue;
    numbers.append(end - number.size() - numbers.size(), ' ').append(number);
    axis[column] = "┬";
  }
  return numbers;
}

}  // namespace

// A bar is that extreme of its bucket which is further from the middle of the curve.
std::string sparkline(reading::Outline outline, size_t columns) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  outline.shrink_to(columns);
  Bucket whole;
  std::vector<Real> levels;
  for (const Bucket& bucket : outline.buckets()) {
    whole.take_in(bucket);
    if (bucket.has_number()) levels.push_back(bucket.last);
  }
  std::ranges::sort(levels);
  std::string line;
  for (const Bucket& bucket : outline.buckets()) {
    if (bucket.has_nan) {
      line += '!';
      continue;
    }
    const Real middle = levels[levels.size() / 2];
    const double number = bucket.max - middle > middle - bucket.min ? bucket.max : bucket.min;
    const Axis values{whole.min, whole.max};
    line += kBars.at(whole.min < whole.max ? values.place_of(number, kBars.size()) : 0);
  }
  return line;
}

Pen Pen::number(size_t index) {
  // These can be read on black and on white.
  constexpr std::array<Pen, kDistinct + 1> kPens{{{33, '*'},
                                                  {208, '+'},
                                                  {35, 'o'},
                                                  {197, 'x'},
                                                  {135, '#'},
                                                  {44, '@'},
                                                  {178, '%'},
                                                  {211, '&'},
                                                  {130, '='},
                                                  {106, '~'},
                                                  {244, '.'}}};
  return kPens.at(std::min(index, kDistinct));
}

std::string TextChart::sample_of(Pen pen) const {
  return screen_.painted(style_.uses_letters ? std::string(2, pen.letter) : "━━", pen.colour);
}

Lines TextChart::draw(size_t rows) const {
  Bucket whole = curves_.front().outline->buckets().front();
  double least_positive = HUGE_VAL;
  for (const Curve& curve : curves_) {
    for (const Bucket& bucket : curve.outline->buckets()) {
      whole.take_in(bucket);
      const double least = bucket.min > 0 ? bucket.min : bucket.max;
      if (least > 0) least_positive = std::min(least_positive, least);
    }
  }
  const Axis steps{static_cast<Real>(whole.first_step), static_cast<Real>(whole.last_step)};
  const Axis values = style_.is_logarithmic && least_positive < whole.max
                          ? Axis{least_positive, whole.max, true}
                          : Axis{whole.min, whole.max};
  const Lines labels = labels_of(values, rows);
  const size_t margin = std::ranges::max(labels, {}, &std::string::size).size() + 2;
  const size_t columns = std::max(screen_.columns, margin + 10) - margin;

  const auto x_of = [&](int64_t step) { return steps.place_of(step, columns * Canvas::kAcross); };
  const auto y_of = [&](double value) { return values.place_of(value, rows * Canvas::kUp); };
  Canvas canvas(columns, rows);
  Lines axis(columns, "─");
  const std::string numbers = number_steps(steps, axis, margin);
  for (const auto& [outline, pen] : curves_) {
    std::optional<Canvas::Dot> end;
    for (const Bucket& bucket : outline->buckets()) {
      const int x = x_of(bucket.first_step);
      if (bucket.has_nan) axis[x / Canvas::kAcross] = screen_.painted("!", pen.colour);
      if (!bucket.has_number()) {
        end.reset();
        continue;
      }
      const Canvas::Dot start{x, y_of(bucket.first)};
      canvas.line(end.value_or(start), start, pen);
      canvas.line({x, y_of(bucket.min)}, {x, y_of(bucket.max)}, pen);
      end = {x_of(bucket.last_step), y_of(bucket.last)};
      canvas.line(start, *end, pen);
    }
  }

  Lines lines;
  for (size_t row = 0; row < rows; ++row) {
    std::string& line = lines.emplace_back(margin - 2 - labels[row].size(), ' ');
    line += labels[row] + (labels[row].empty() ? " │" : " ┤");
    for (const Canvas::Cell& cell : canvas.row(row)) {
      if (cell.pen == nullptr) {
        line += ' ';
      } else {
        const std::string letter(1, cell.pen->letter);
        line +=
            screen_.painted(style_.uses_letters ? letter : braille(cell.dots), cell.pen->colour);
      }
    }
    line.erase(line.find_last_not_of(' ') + 1);
  }
  lines.push_back(std::string(margin - 1, ' ') + "└");
  for (const std::string& cell : axis) lines.back() += cell;
  lines.push_back(numbers);
  return lines;
}

}  // namespace tfeventd::cli
