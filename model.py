"""An encoder with a PII head, a coreference head, and a CRF in which illegal BIO moves are impossible."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torchcrf import CRF
from transformers import AutoConfig, AutoModel, PreTrainedConfig, PreTrainedModel
from transformers.utils import ModelOutput

from piicrf.crf.decoding import Transitions, viterbi
from piicrf.crf.partition import Underflow, log_partition
from piicrf.tags import DEFAULT_TYPES, FORBIDDEN, legal_moves, legal_starts, tag_names

IGNORED = -100  # a position without a label
_CRF_SCORES = ("transitions", "start_transitions", "end_transitions")


class PiiCrfConfig(PreTrainedConfig):
    """`encoder` is the encoder's own config as a dict. The loss is the CRF's plus the three weighted terms.

    With `use_crf` off, the per-token loss stands alone and the transitions stay at zero. For each number in
    `exit_layers`, an `ExitHead` reads the output of that many layers.
    """

    model_type = "piicrf"

    def __init__(
        self,
        encoder: dict[str, Any] | None = None,
        types: Sequence[str] = DEFAULT_TYPES,
        use_crf: bool = True,
        token_loss_weight: float = 0.5,
        coref_loss_weight: float = 0.1,
        coref_classes: int = 8,
        exit_loss_weight: float = 0.0,
        exit_layers: Sequence[int] = (),
        **kwargs: Any,
    ) -> None:
        self.encoder = encoder or {"model_type": "distilbert"}
        self.types = list(types)
        self.use_crf = use_crf
        self.token_loss_weight = token_loss_weight
        self.coref_loss_weight = coref_loss_weight
        self.coref_classes = coref_classes
        self.exit_loss_weight = exit_loss_weight
        self.exit_layers = list(exit_layers)
        tags = tag_names(self.types)
        labels = {"id2label": dict(enumerate(tags)), "label2id": {tag: index for index, tag in enumerate(tags)}}
        super().__init__(**kwargs | labels)


@dataclass
class PiiCrfOutput(ModelOutput):
    loss: Tensor | None = None
    emissions: Tensor | None = None  # (batch, length, tags)
    coref_logits: Tensor | None = None  # (batch, length, coref classes)


class ExitHead(nn.Module):
    """Forecasts from a low layer which tokens the model will tag. A window with none can skip the other layers."""

    def __init__(self, hidden_size: int, width: int = 64, reach: int = 2) -> None:
        super().__init__()
        self.narrow = nn.Linear(hidden_size, width)
        self.neighbours = nn.Conv1d(width, width, 2 * reach + 1, padding=reach)
        self.logit = nn.Linear(width, 1)

    def forward(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """(batch, length, hidden) and (batch, length) to logits (batch, length). Padding changes none of them."""
        narrow = nn.functional.gelu(self.narrow(hidden)) * mask[..., None]
        mixed = nn.functional.gelu(self.neighbours(narrow.transpose(1, 2))).transpose(1, 2)
        return self.logit(mixed).squeeze(-1)


class PiiCrfModel(PreTrainedModel):
    """Scores each token for each tag. With `labels` it also gives the loss; `decode` gives the best legal paths.

    >>> model = PiiCrfModel.from_pretrained("build/checkpoint")
    >>> ids = torch.tensor([Tokenizer.from_file("build/checkpoint/tokenizer.json").encode("Ask Maria.").ids])
    >>> (path,) = model.decode(model(ids, torch.ones_like(ids)).emissions)
    >>> tags = [model.tags[tag] for tag in path]
    """

    config_class = PiiCrfConfig
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = False
    _supports_sdpa = True

    def __init__(self, config: PiiCrfConfig) -> None:
        super().__init__(config)
        self.tags = tag_names(config.types)
        self._legal_moves, self._legal_starts = legal_moves(self.tags), legal_starts(self.tags)
        num_labels = len(self.tags)
        self.encoder = AutoModel.from_config(AutoConfig.for_model(**config.encoder))
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None  # it sums up a whole text, which no head here reads
        self.pii_head = nn.Linear(self.encoder.config.hidden_size, num_labels)
        self.coref_head = nn.Linear(self.encoder.config.hidden_size, config.coref_classes)
        self.exit_heads = nn.ModuleList(ExitHead(self.encoder.config.hidden_size) for _ in config.exit_layers)
        self.crf = CRF(num_labels, batch_first=True)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if not isinstance(module, CRF):
            super()._init_weights(module)
            return
        for parameter in module.parameters():
            if not getattr(parameter, "_is_hf_initialized", False):  # from_pretrained marks what it has loaded
                nn.init.zeros_(parameter)

    def forward(
        self,
        input_ids: Tensor,  # (batch, length)
        attention_mask: Tensor,  # (batch, length), padded on the right
        labels: Tensor | None = None,  # (batch, length): a legal path, and a permitted one
        permitted: Tensor | None = None,  # (batch, length, tags), bool: only where labels are partial
        coref_labels: Tensor | None = None,  # (batch, length), IGNORED in texts without clusters
    ) -> PiiCrfOutput:
        encoded = self.encoder(input_ids, attention_mask=attention_mask, output_hidden_states=labels is not None)
        hidden = encoded.last_hidden_state
        emissions, coref_logits = self.pii_head(hidden).float(), self.coref_head(hidden).float()
        if labels is None:
            return PiiCrfOutput(emissions=emissions, coref_logits=coref_logits)
        mask = attention_mask.bool()
        with torch.autocast(emissions.device.type, enabled=False):  # long sums of log scores need float32
            loss = self.token_nll(emissions, labels, mask, permitted)
            if self.config.use_crf:
                # The per-token term makes the emissions meaningful alone: Kiji thresholds their softmax.
                loss = self.crf_nll(emissions, labels, mask, permitted) + self.config.token_loss_weight * loss
            if coref_labels is not None and self.config.coref_loss_weight:
                targets = coref_labels.masked_fill(~mask | (coref_labels >= self.config.coref_classes), IGNORED)
                coref_nll = nn.functional.cross_entropy(coref_logits.flatten(0, 1), targets.flatten(), reduction="sum")
                loss = loss + self.config.coref_loss_weight * coref_nll
            if self.exit_heads:
                known = emissions if permitted is None else restrict(emissions, permitted)
                loss = loss + self.config.exit_loss_weight * self.exit_nll(encoded.hidden_states, known, mask)
        return PiiCrfOutput(loss=loss / mask.sum(), emissions=emissions, coref_logits=coref_logits)

    def crf_nll(self, emissions: Tensor, labels: Tensor, mask: Tensor, permitted: Tensor | None = None) -> Tensor:
        """Minus the log probability of the labels, or of all permitted paths together, summed over the batch."""
        device, dtype = emissions.device, torch.promote_types(emissions.dtype, torch.float32)
        # On the CPU, because a loop over positions would leave a GPU waiting, and MPS has no float64.
        emissions, mask = emissions.cpu().double(), _checked_mask(mask.cpu())
        if emissions.shape != (*mask.shape, len(self.tags)) or labels.shape != mask.shape or not mask.any(1).all():
            raise ValueError("emissions, labels and mask must have one batch size and length, and no empty sequence")
        labels = labels.cpu().masked_fill(~mask, 0)
        restricted = None if permitted is None else restrict(emissions, permitted.cpu())
        # By attribute, because the replicas that nn.DataParallel makes list no parameters.
        crf = {name: getattr(self.crf, name).cpu().double() for name in _CRF_SCORES}
        # Masking here, not in the parameters, leaves the optimiser no way to make an illegal move possible.
        for name, legal in (("transitions", self._legal_moves), ("start_transitions", self._legal_starts)):
            crf[name] = crf[name].masked_fill(torch.from_numpy(~legal), -torch.inf)
        try:
            nll = _scaled_nll(crf, emissions, labels, mask, restricted)
        except Underflow:  # pytorch-crf adds logarithms, which is slow and always safe
            nll = -functional_call(self.crf, crf, (emissions, labels, mask))
            if restricted is not None:
                # The labels' own score cancels, and leaves log Z(all paths) - log Z(permitted paths).
                nll = nll + functional_call(self.crf, crf, (restricted, labels, mask))
        return nll.to(dtype).to(device)

    def token_nll(self, emissions: Tensor, labels: Tensor, mask: Tensor, permitted: Tensor | None = None) -> Tensor:
        """The same for each token on its own."""
        if permitted is None:
            permitted = nn.functional.one_hot(labels.masked_fill(~mask, 0), len(self.tags)).bool()
        return (emissions.logsumexp(-1) - restrict(emissions, permitted).logsumexp(-1))[mask].sum()

    def exit_nll(self, hidden_states: Sequence[Tensor], emissions: Tensor, mask: Tensor) -> Tensor:
        """The exit heads learn the model's own chance that a token is not O, so that they keep its doubts too."""
        tagged = 1 - emissions.detach().softmax(-1)[..., 0][mask]
        layers = zip(self.config.exit_layers, self.exit_heads, strict=True)
        logits = torch.stack([head(hidden_states[layer].float(), mask)[mask] for layer, head in layers])
        return nn.functional.binary_cross_entropy_with_logits(logits, tagged.expand_as(logits), reduction="sum")

    def transitions(self) -> Transitions:
        """The constrained CRF, as detection and the bundle use it."""
        scores = (getattr(self.crf, name) for name in _CRF_SCORES)
        return Transitions.constrained(self.tags, *(score.detach().float().cpu().numpy() for score in scores))

    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """The best legal path of each sequence, without its padding."""
        return [path for path, _ in self.decode_with_scores(emissions, mask)]

    def decode_with_scores(self, emissions: Tensor, mask: Tensor | None = None) -> list[tuple[list[int], float]]:
        """The same, each with its unnormalised score."""
        transitions = self.transitions()
        rows = emissions.detach().float().cpu().numpy()
        lengths = [None] * len(rows) if mask is None else _checked_mask(mask).sum(-1).tolist()
        return [viterbi(transitions, row[:length]) for row, length in zip(rows, lengths, strict=True)]


def max_length(encoder: PreTrainedModel) -> int:
    """The longest input. The cap also allows for RoBERTa, two of whose 514 positions are reserved."""
    return min(512, int(encoder.config.max_position_embeddings))


def restrict(emissions: Tensor, permitted: Tensor) -> Tensor:
    return emissions + FORBIDDEN * ~permitted


def _scaled_nll(
    crf: dict[str, Tensor], emissions: Tensor, labels: Tensor, mask: Tensor, restricted: Tensor | None
) -> Tensor:
    moves, rows = crf["transitions"], torch.arange(len(mask))
    edges = torch.zeros_like(emissions)
    edges[rows, mask.sum(1) - 1] = crf["end_transitions"]
    edges[:, 0] += crf["start_transitions"]
    scores = emissions + edges
    if restricted is not None:
        every, permitted = log_partition(torch.cat([scores, restricted + edges]), moves, mask.repeat(2, 1)).chunk(2)
        return (every - permitted).sum()
    gold = scores.gather(2, labels[..., None])[mask].sum() + moves[labels[:, :-1], labels[:, 1:]][mask[:, 1:]].sum()
    return log_partition(scores, moves, mask).sum() - gold


def _checked_mask(mask: Tensor) -> Tensor:
    """A mask with holes would give a wrong loss, and no error."""
    mask = mask.bool()
    if (mask[:, 1:] & ~mask[:, :-1]).any():
        raise ValueError("the mask must have no holes: pad on the right")
    return mask
