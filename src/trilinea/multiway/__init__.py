"""The multi-way family beside PARAFAC: Tucker, unfold PCA, N-PLS, rank annihilation, PARAFAC2."""

from trilinea.multiway.npls import NPLS
from trilinea.multiway.pca import UnfoldPCA
from trilinea.multiway.scaling import CenterScale
from trilinea.multiway.tucker import Tucker
from trilinea.multiway.two_step import TwoStepRegression

__all__ = ["NPLS", "CenterScale", "Tucker", "TwoStepRegression", "UnfoldPCA"]
