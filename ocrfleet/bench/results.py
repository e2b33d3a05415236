"""What a benchmark found. Its JSON is these models."""

from pydantic import BaseModel, JsonValue, computed_field

FORMAT = 1
# Keys of a service in the site file.
Settings = dict[str, dict[str, JsonValue] | int]


class Step(BaseModel):
    """One concurrency. See onhost.load for how it is counted."""

    concurrency: int
    pages_per_second: float
    tokens_per_second: float
    noise: float | None
    p50: float | None
    p90: float | None
    p99: float | None
    pages: int
    requests: int
    errors: int
    loops: int
    cut_off: int
    first_error: str | None


class Sample(BaseModel):
    # Its place in the result's `pages`.
    page: int
    outcome: str
    text: str


class Series(BaseModel):
    """A sweep, or why there is none."""

    name: str
    steps: list[Step] = []
    samples: list[Sample] = []
    error: str | None = None

    @property
    def peak(self) -> Step | None:
        return max(self.steps, key=lambda step: step.pages_per_second, default=None)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def pages_per_second(self) -> float:
        return self.peak.pages_per_second if self.peak else 0

    @property
    def alone(self) -> float | None:
        """The median time of one page on its own."""
        return next((step.p50 for step in self.steps if step.concurrency == 1), None)

    def count(self, *fields: str) -> int:
        return sum(getattr(step, field) for step in self.steps for field in fields)

    @property
    def failures(self) -> int:
        return self.count("errors", "loops", "cut_off")


class ReplicaSeries(Series):
    host: str
    device: int
    hardware: str = ""
    release: str | None = None
    slow: bool = False
    # Its rate over the median of the others on the same hardware and release.
    relative: float | None = None


class FleetSeries(Series):
    urls: list[str] = []
    replicas: int = 0


class ExperimentSeries(Series):
    # The site file's keys that differ from the present ones.
    settings: Settings
    present: bool = False
    # Why it cannot be recommended.
    rejected: str | None = None
    relative: float | None = None
    best: bool = False


class Experiments(BaseModel):
    host: str
    device: int
    hardware: str
    settings: list[ExperimentSeries] = []
    restored: bool = False
    # YAML for the site file, if a setting beats the present one.
    site_file: str | None = None


class ServiceResult(BaseModel):
    service: str
    model: str
    replicas: list[ReplicaSeries] = []
    fleet: FleetSeries | None = None
    # The name is that of the stored format.
    trials: Experiments | None = None
    notes: list[str] = []

    @property
    def series(self) -> list[Series]:
        return [*self.replicas, *([self.fleet] if self.fleet else []), *(self.trials.settings if self.trials else [])]


class BenchResult(BaseModel):
    format: int = FORMAT
    began: str
    concurrency: list[int]
    seconds: float
    pages: list[str]
    services: list[ServiceResult] = []
    # What could not be measured or restored. With any, the exit code is 1.
    problems: list[str] = []
