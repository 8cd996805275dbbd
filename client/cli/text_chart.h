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

  int colour;
  char letter;
};

// Several curves over each other, with axes. The later ones are in front.
class TextChart {
 public:
  static constexpr size_t kAxisRows = 2;

  // Each column has two dots, for which an outline needs this many buckets.
  static constexpr size_t kBucketsAColumn = 4;

  // With `uses_letters` a cell has its pen's letter, and else 2 by 4 dots.
  TextChart(const Screen& screen, bool uses_letters)
      : screen_(screen), uses_letters_(uses_letters) {}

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
  const bool uses_letters_;
  std::vector<Curve> curves_;
};

}  // namespace tfeventd::cli
