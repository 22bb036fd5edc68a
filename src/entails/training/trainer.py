"""One stage of training, on the Transformers Trainer."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import PrinterCallback, Trainer, TrainerCallback, TrainingArguments

from entails._devices import choose_device
from entails._errors import EntailsError
from entails._progress import log, progress
from entails.models.checkpoint import quiet_transformers
from entails.training.settings import Settings
from entails.training.steps import StepLoss

_WARMUP_SHARE = 0.06


@dataclass(frozen=True)
class Stage:
    name: str
    steps: int
    learning_rate: float
    dropout: bool
    new_layer_factor: float


def arguments_for(stage: Stage, settings: Settings, folder: Path) -> TrainingArguments:
    """Under torchrun, making these also joins the other processes."""
    device = choose_device(settings.device).type
    precision = settings.precision if settings.precision != "auto" else _best_precision(device)
    if precision == "fp16" and device != "cuda":
        raise EntailsError("fp16 training needs a CUDA GPU. Choose the precision bf16 or fp32.")
    processes = int(os.environ.get("WORLD_SIZE", 1))
    arguments = TrainingArguments(
        output_dir=str(folder / stage.name),
        max_steps=stage.steps,
        per_device_train_batch_size=1,
        train_sampling_strategy="sequential",
        learning_rate=stage.learning_rate,
        warmup_steps=round(_WARMUP_SHARE * stage.steps),
        weight_decay=0.01,
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        use_cpu=device == "cpu",
        seed=settings.seed,
        save_steps=settings.save_every,
        save_total_limit=2,
        logging_steps=settings.log_every,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        ddp_backend="gloo" if processes > 1 and device == "cpu" else None,
        ddp_find_unused_parameters=False,
        ddp_broadcast_buffers=False,
        ddp_timeout=4 * 3600,  # the others wait while the first process audits
    )
    if processes == 1 and arguments.n_gpu > 1:
        arguments._n_gpu = 1  # a step is one draw, which DataParallel cannot share out; torchrun uses every GPU
    return arguments


def _best_precision(device: str) -> str:
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    capabilities: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return "bf16" if device == "cpu" and (capabilities.get("avx512_bf16") or capabilities.get("amx_bf16")) else "fp32"


def run_stage(stage: Stage, loss: StepLoss, arguments: TrainingArguments) -> list[dict[str, Any]]:
    """Train from the stage's last whole checkpoint, if it has one, and return its log."""
    trainer = _RuleTrainer(stage, loss, arguments)
    checkpoint = _last_checkpoint(Path(str(arguments.output_dir)))
    if checkpoint and arguments.should_log:
        log.info("Resuming the %s stage from step %s.", stage.name, checkpoint.name.rpartition("-")[2])
    with quiet_transformers():
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    history: list[dict[str, Any]] = trainer.state.log_history
    return [{"stage": stage.name, "step": row["step"], **row["rules"]} for row in history if row.get("rules")]


def _last_checkpoint(folder: Path) -> Path | None:
    """The Trainer writes its state last, so a checkpoint whose state reads is whole."""
    for checkpoint in sorted(folder.glob("checkpoint-*"), key=lambda path: -int(path.name.rpartition("-")[2])):
        try:
            json.loads((checkpoint / "trainer_state.json").read_text("utf-8"))
        except (OSError, ValueError):
            continue
        return checkpoint
    return None


class _RuleTrainer(Trainer):
    """An example is just the number of a draw, so resuming skips ahead at no cost."""

    def __init__(self, stage: Stage, loss: StepLoss, arguments: TrainingArguments) -> None:
        super().__init__(
            model=loss.student.model,
            args=arguments,
            train_dataset=range(stage.steps * arguments.world_size),
            data_collator=lambda numbers: {"number": numbers[0]},
        )
        self.model_accepts_loss_kwargs = False
        self._stage, self._loss = stage, loss
        self._recent: dict[str, list[torch.Tensor]] = defaultdict(list)
        self.remove_callback(PrinterCallback)
        if arguments.should_log:
            self.add_callback(_Progress(stage))

    def create_optimizer(self, *arguments: Any, **options: Any) -> Any:
        """The Trainer's groups, split by learning rate."""
        optimizer = super().create_optimizer(*arguments, **options)
        model = self._loss.student.model
        by_name = self._loss.student.rate_factors(self._stage.new_layer_factor)
        factors = {parameter: by_name.get(name, 1) for name, parameter in model.named_parameters()}
        optimizer.param_groups = [
            {**group, "params": [p for p in group["params"] if factors[p] == factor], "lr": group["lr"] * factor}
            for group in optimizer.param_groups
            for factor in sorted({factors[parameter] for parameter in group["params"]})
        ]
        return optimizer

    def compute_loss(self, model: Any, inputs: Any, *_: Any, **__: Any) -> Any:
        model.train(self._stage.dropout)
        with self.accelerator.autocast():  # held across the step's batches, so that weights are cast once
            total, terms = self._loss(model, inputs["number"])
        for (pool, rule), mean in terms.items():
            self._recent[f"{rule} ({pool})"].append(mean.detach())
        return total

    def log(self, logs: dict[str, Any], start_time: float | None = None) -> None:
        means = {name: torch.stack(values).mean().item() for name, values in self._recent.items()}
        self._recent.clear()
        if not torch.tensor(list(means.values())).isfinite().all():
            raise EntailsError("The loss is no longer a number. Train again with a lower learning rate.")
        if means and self.args.should_log:
            losses = ", ".join(f"{name} {mean:.3f}" for name, mean in means.items())
            log.info("%s stage, step %d of %d: %s", self._stage.name, self.state.global_step, self._stage.steps, losses)
        logs["rules"] = means
        super().log(logs, start_time)


class _Progress(TrainerCallback):
    def __init__(self, stage: Stage) -> None:
        self._stage = stage

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar = progress(f"Training ({self._stage.name})", self._stage.steps, "steps", done=state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.update()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._bar.close()
