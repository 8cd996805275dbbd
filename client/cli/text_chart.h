// Curves, drawn with characters.
#pragma once

#include "cli/terminal.h"
#include "reading/outline.h"

namespace tfeventd::cli {

// Up to `columns` bars, from the least to the greatest; "!" for one with a NaN or an infinity.
std::string sparkline(reading::Outline outline, size_t columns);

// How a curve is told from the others: by its colour or, without any, by its character.
struct Pen {
  static constexpr size_t kDistinct = 10;

  // Those from kDistinct on are all alike, and faint.
  static Pen number(size_t index);

  bool is_faint() const { return letter == number(kDistinct).letter; }

  int colour;
  char letter;
};

// Several curves over each other, with axes. The faint ones must come first.
class TextChart {
 public:
  static constexpr size_t kAxisRows = 2;

  // Each column has two dots, for which an outline needs this many buckets.
  static constexpr size_t kBucketsAColumn = 4;

  struct Style {
    bool uses_letters;    // Else a cell has 2 by 4 dots.
    bool is_logarithmic;  // Then what is not positive lies on the lowest row.
  };

  TextChart(const Screen& screen, Style style) : screen_(screen), style_(style) {}

  // `outline` must outlive it, and not be empty.
  void add(const reading::Outline& outline, Pen pen) { curves_.push_back({&outline, pen}); }

  // For a legend.
  std::string sample_of(Pen pen) const;

  // `rows` and kAxisRows lines. The lower axis has "!" where a curve is NaN or infinite.
  Lines draw(size_t rows) const;

 private:
  struct Curve {
    const reading::Outline* outline;
    Pen pen;
  };

  const Screen screen_;
  const Style style_;
  std::vector<Curve> curves_;
};

}  // namespace tfeventd::cli
