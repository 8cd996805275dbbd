// train [RUN]: teaches a small neural network to tell two spirals apart, and logs how it goes.

#include <tfeventd/writer.h>

#include <array>
#include <cmath>
#include <iostream>
#include <random>

namespace {

constexpr int kEpochs = 30;
constexpr int kStepsPerEpoch = 100;
constexpr int kBatchSize = 32;
constexpr int kHiddenUnits = 48;
constexpr double kPi = 3.141592653589793;

struct Point {
  double x, y;
  bool label;
};

Point draw_point(std::mt19937& random) {
  const bool label = std::bernoulli_distribution()(random);
  const double radius = std::uniform_real_distribution(0.2, 3.0)(random);
  const double angle = kPi * (radius + label) + std::normal_distribution(0.0, 0.3)(random);
  return {radius * std::cos(angle), radius * std::sin(angle), label};
}

// One hidden layer, trained by gradient descent with momentum.
class Network {
 public:
  explicit Network(std::mt19937& random) {
    std::normal_distribution<double> normal;
    for (Unit& unit : units_) unit = {{normal(random)}, {normal(random)}, {2 * normal(random)}, {}};
  }

  // The log-odds that the point's label is true.
  double predict(const Point& point) const {
    double sum = 0;
    for (const Unit& unit : units_) sum += unit.out.value * unit.activation(point);
    return sum;
  }

  // Takes one step on a fresh batch, and returns that batch's loss.
  double train(std::mt19937& random, double learning_rate) {
    double loss = 0;
    for (int i = 0; i < kBatchSize; ++i) {
      const Point point = draw_point(random);
      const double probability = 1 / (1 + std::exp(-predict(point)));
      loss -= std::log(point.label ? probability : 1 - probability) / kBatchSize;
      const double error = (probability - point.label) / kBatchSize;
      for (Unit& unit : units_) {
        const double activation = unit.activation(point);
        const double slope = error * unit.out.value * (1 - activation * activation);
        unit.x.momentum += slope * point.x;
        unit.y.momentum += slope * point.y;
        unit.bias.momentum += slope;
        unit.out.momentum += error * activation;
      }
    }
    for (Unit& unit : units_) {
      for (Weight* weight : {&unit.x, &unit.y, &unit.bias, &unit.out}) {
        weight->value -= learning_rate * weight->momentum;
        weight->momentum *= 0.9;
      }
    }
    return loss;
  }

 private:
  struct Weight {
    double value = 0;
    double momentum = 0;
  };
  struct Unit {
    Weight x, y, bias, out;

    double activation(const Point& point) const {
      return std::tanh(x.value * point.x + y.value * point.y + bias.value);
    }
  };
  std::array<Unit, kHiddenUnits> units_;
};

double accuracy_on_new_points(const Network& network, std::mt19937& random) {
  constexpr int kPoints = 1000;
  double right = 0;
  for (int i = 0; i < kPoints; ++i) {
    const Point point = draw_point(random);
    if ((network.predict(point) > 0) == point.label) ++right;
  }
  return right / kPoints;
}

}  // namespace

int main(int argc, char** argv) try {
  auto writer = tfeventd::Writer::for_run(argc > 1 ? argv[1] : "spirals");

  std::mt19937 random(1);
  Network network(random);
  int step = 0;
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    for (int i = 0; i < kStepsPerEpoch; ++i, ++step) {
      const double learning_rate = 0.05 * (1 + std::cos(kPi * step / (kEpochs * kStepsPerEpoch)));
      writer.scalar("train/loss", network.train(random, learning_rate), step);
      writer.scalar("train/learning_rate", learning_rate, step);
    }
    const double accuracy = accuracy_on_new_points(network, random);
    writer.scalar("test/accuracy", accuracy, step);
    std::cout << "step " << step << ": accuracy " << accuracy << '\n' << std::flush;
  }
  writer.close();
} catch (const tfeventd::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
