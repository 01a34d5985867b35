"""How close an estimate is to a known truth, and what the theory promises about that.

Some formulas differ from those in circulation. Here Θ is the precision and d its size.

- The Frobenius bound is multiplied by (|Θ|₂ + 1)⁴, not divided: the curvature of -log det falls as
  Θ grows.
- With a correlation τ, the diamond is incoherent below 0.2071, the root of 4τ(τ + 1) = 1, and not
  0.2017. A chain is so below 0.4142, the root of τ(τ + 2) = 1, whatever its length.
- The neighbourhood lasso's error is on the regression's scale, |Θ_jk| / Θ_jj and not |Θ_jk|, so a
  hub with many strong leaves can miss a weak one. The AND rule needs both ends.
- The Ising loss is the conditional log-likelihood: log(1 + exp η) - xη, or log(1 + exp(-2xη)) for
  -1/+1. Its incoherence allows for the unpenalised intercept. It needs m³ log d rows, not m² log d,
  unless the conditions hold for the sample's Hessian.
- Poisson couplings may not be positive unless the counts are truncated: the weights would have no
  finite sum.
- The corrected graphical lasso has -log det Θ; with a plus there is no minimum. A penalty above |S
  - Σ|_max ensures one only with a penalised diagonal: Σ = [1, 0.9; 0.9, 1] and S = [0.8, 1.1; 1.1,
  0.8] have none at 0.25.
- For hidden variables, M comes from the matrix root of Θ, not from its entries' roots. The bounds
  need a small d / n, since the inverse covariance has mean nΘ / (n - d - 1).
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
